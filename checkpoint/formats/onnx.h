// ONNX models. What a constant stands for depends on the nodes that consume it.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// The initializers, and the Constant nodes of rank 2 or more.
Contents readOnnx(const SharedSource& source);

}  // namespace nd4j::checkpoint
