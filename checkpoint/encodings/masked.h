// A weight that torch.nn.utils.prune has given a mask.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// The product of the two, named as the weight less "_orig". Throws Unfit if they do not fit.
Tensor masked(const Tensor& weight, const Tensor& mask);

/// Writes the product's elements. `zero` is an element without a set bit, on the arrays' device.
void applyMask(const NDArray& weight, const NDArray& mask, void* zero, NDArray& out);

}  // namespace nd4j::checkpoint
