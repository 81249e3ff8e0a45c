// Reading any tensor in row-major order, the order of safetensors and of ties, in bounded memory.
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

}  // namespace nd4j::cli
