// Running a loop over adjacent elements on arrays of any layout.
#pragma once

#include <ndops/ndarray.h>

namespace nd4j::cpu {

/// The arrays are on the CPU and have one shape, and `y` may be null. `out` may be the same view as
/// an input, but must not overlap one in any other way. Throws what the loop throws.
void map(const detail::ElementLoop& loop, const NDArray& x, const NDArray* y, const NDArray& out);

}  // namespace nd4j::cpu
