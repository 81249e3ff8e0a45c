// Pruning arrays together where they lie, through the ops. Only counts come to the host.
#pragma once

#include <ndops/ndarray.h>

#include <span>

namespace nd4j::cli {

/// Zeroes the `k` smallest of all their elements, at least one. Ties go in the arrays' order. They
/// may be on any devices, the CPU among them.
void pruneOnDevices(std::span<const NDArray* const> arrays, int64_t k);

}  // namespace nd4j::cli
