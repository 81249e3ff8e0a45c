// Reading any tensor in bounded memory: in row-major order, which is that of safetensors and of
// ties, or in whatever order is fastest.
#pragma once

#include "checkpoint/slabs.h"

namespace nd4j::cli {

uint64_t denseBytes(const checkpoint::Tensor& tensor);

/// Describes the tensor as it will be saved. It is not for reading.
checkpoint::Tensor denseFormOf(const checkpoint::Tensor& tensor);

/// Refuses a tensor that would have to be loaded whole, and is too large for that.
void checkReadableInOrder(const checkpoint::Tensor& tensor);

/// Gets a box of a tensor and its elements, which are contiguous and may be changed.
using PieceVisitor = std::function<void(const checkpoint::Box& box, NDArray& elements)>;

/// Visits boxes that cover the tensor, cut only at multiples of `units`, as Slabs takes them. With
/// no units, each box follows the one before in row-major order.
void forEachPiece(const checkpoint::Tensor& tensor, const Dims& units, const PieceVisitor& visit);

/// Visits every element of the tensors once, in any order and on several threads at once. The
/// caller's is one of them, and calls `idle` while it waits for the others.
void forEachSlab(std::span<const checkpoint::Tensor* const> tensors,
                 const std::function<void(const NDArray& elements)>& visit,
                 const std::function<void()>& idle);

}  // namespace nd4j::cli
