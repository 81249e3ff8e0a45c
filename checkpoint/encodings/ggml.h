// The element types of GGUF.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

struct GgmlType {
  /// Decodes `count` blocks.
  template <class Element>
  using Decode = void (*)(const uint8_t* blocks, int64_t count, Element* to);

  uint32_t id;
  const char* name;
  int blockLength;
  int blockBytes;
  DataType plain = ANY;  ///< Unless it is quantised.
  // Null if it is plain, or is not read.
  Decode<float> values = nullptr;
  Decode<uint8_t> pattern = nullptr;
  bool hasOffset = false;
};

/// Null if the number is unknown.
const GgmlType* findGgmlType(uint32_t id);

}  // namespace nd4j::checkpoint
