// Runs a kernel's threads on the host.
#pragma once

#include <ndops.h>

#include <cstdint>
#include <functional>

namespace nd4j::emulator {

/// Calls `thread` for every thread of every block. Only one grid may run at a time.
NDOPS_API void runGrid(unsigned blocks, unsigned threads, const std::function<void()>& thread);

/// The blocks of all grids so far.
NDOPS_API int64_t blocksRun();

}  // namespace nd4j::emulator
