// What the two halves of the op firing_counts share, and the class through which C++ calls it.
#pragma once

#include <ops/declarable/CustomOperations.h>

namespace sd::ops {

DECLARE_CUSTOM_OP(firing_counts, 1, 1, false, 0, 0);

/// Adds to `counts` the values above `level` in each column of `x`, which is row-major.
void countOnGpu(LaunchContext* context, const NDArray& x, double level, NDArray& counts);

}  // namespace sd::ops
