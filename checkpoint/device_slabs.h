// Slabs that stay on a GPU, for a reader that only passes them to ops. Those of openSlabs are
// always in host memory.
#pragma once

#include "checkpoint/slabs.h"

namespace nd4j::checkpoint {

/// Each slab costs a few waits for the device, so it is far larger than one for the CPU's cache.
constexpr int64_t kDeviceSlabBytes = 64 << 20;

/// Whether the tensor is an array on a GPU, or is one with a mask that lies on the same.
bool staysOnDevice(const Tensor& tensor);

/// As openSlabs, for a tensor that stays on its device.
SlabReader openDeviceSlabs(const Tensor& tensor);

}  // namespace nd4j::checkpoint
