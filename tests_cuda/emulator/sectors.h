// Counts the 32-byte sectors of device memory that kernels touch. As on a GPU, the lanes of a warp
// make one request when they run one load or store, and a request costs each sector that it
// touches. There is no cache, so a sector costs again in the next request. The runtime's copies are
// free.
#pragma once

#include <ndops.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

namespace nd4j::emulator {

constexpr int64_t kSectorBytes = 32;

/// The sectors touched by the kernels that run during `work`, which must wait for them. Nothing, if
/// this build's compiler cannot report a kernel's accesses.
NDOPS_API std::optional<int64_t> sectorsOf(const std::function<void()>& work);

/// While this is set, the module reports each access. `site` stands for the instruction.
NDOPS_API extern bool countingSectors;
NDOPS_API void noteAccess(const void* site, uintptr_t address, size_t bytes);

/// The scheduler calls this when the lanes of the running warp have all stopped.
void settleWarp();

/// The runtime defines this.
bool isDeviceMemory(uintptr_t address);

}  // namespace nd4j::emulator
