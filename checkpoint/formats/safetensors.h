// The safetensors format: a length, a JSON header, and the tensors' bytes.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// Reads and checks the header. Tensors come in the order of their bytes.
Contents readSafetensors(const SharedSource& source);

bool isSafetensorsType(DataType type);

/// The bytes that go ahead of the elements of row-major arrays, which follow in this order. If
/// `isModel`, they have the metadata that transformers asks for.
std::string safetensorsHeaderFor(std::span<const std::pair<std::string, Shape>> arrays,
                                 bool isModel);

}  // namespace nd4j::checkpoint
