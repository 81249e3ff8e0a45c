// Saying which file or tensor the memory ran out on.
#pragma once

#include <string_view>

namespace nd4j::checkpoint {

/// Throws the exception being handled again. If it is a lack of memory that names no place yet, it
/// becomes an Error that names this one. Either name may be empty.
[[noreturn]] void rethrowAt(std::string_view file, std::string_view tensor = {});

}  // namespace nd4j::checkpoint
