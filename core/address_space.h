// What `ulimit -v` and `ulimit -d` leave, for libraries that cannot recover from running into them.
#pragma once

#include <cstdint>

namespace nd4j {

/// The bytes that the process may still map, or INT64_MAX if it has no limit or /proc is missing.
int64_t addressSpaceLeft() noexcept;

/// Throws NDOPS_OUT_OF_MEMORY, with what `library` needs and what is left.
[[noreturn]] void refuseAddressSpace(const char* library, int64_t needed);

}  // namespace nd4j
