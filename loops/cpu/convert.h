// Copying an array to one of any type.
#pragma once

#include <ndops/ndarray.h>

namespace nd4j::cpu {

/// Converts as NDArray::e does, except that a NaN may keep its payload, and that within one type
/// all bits are kept. The arrays are on the CPU, have one shape and do not overlap.
void convert(const NDArray& from, const NDArray& to);

}  // namespace nd4j::cpu
