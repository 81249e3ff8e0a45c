// Tensors that are views of the same elements, which matters where they are overwritten. Tied
// weights with the same shape and strides are one tensor already.
#pragma once

#include "prune/weight.h"

namespace nd4j::prune {

/// Whether two of a plain tensor's elements may be in one place, as in a broadcast.
bool repeatsElements(const Tensor& stored);

/// Refuses a weight that shares elements with another, as its transposed view does, or with one of
/// the `others` that is no weight. If the other is a weight that was not selected, that is a
/// notice.
void checkSharing(std::span<const Weight> weights, std::span<const Tensor> others,
                  std::vector<std::string>& notices);

}  // namespace nd4j::prune
