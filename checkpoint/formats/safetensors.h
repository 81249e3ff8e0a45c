// The safetensors format: a length, a JSON header, and the tensors' bytes.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// Reads and checks the header. Tensors come in the order of their bytes.
Contents readSafetensors(const SharedSource& source);

/// The bytes that go ahead of a row-major array's elements, in a file that holds only that array.
std::string safetensorsHeaderFor(const std::string& name, const Shape& shape);

}  // namespace nd4j::checkpoint
