// Memory for arrays on the CPU.
#pragma once

#include <memory>

namespace nd4j {

/// Uninitialised, and aligned to at least 64 bytes. `bytes` is positive.
std::shared_ptr<void> allocateHost(size_t bytes);

}  // namespace nd4j
