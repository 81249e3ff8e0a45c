// The decoders: a function for each encoding, and the table of them.
#pragma once

#include "checkpoint/slabs.h"

namespace nd4j::checkpoint {

/// It has one of the three functions.
struct Decoder {
  /// Gives the decoded elements where the strides put them, with the first at offset 0. Offsets and
  /// sizes are whole elements.
  Reader (*elements)(const Tensor&, Checksums*) = nullptr;
  SlabReader (*slabs)(const Tensor&, Checksums*) = nullptr;
  NDArray (*densify)(const Tensor&) = nullptr;
  bool isSequential = false;
};

const Decoder& decoderOf(const Tensor& tensor);

/// Decoder::elements, which every tensor that is stored as one piece has.
inline Reader openElements(const Tensor& tensor, Checksums* checksums = nullptr) {
  return decoderOf(tensor).elements(tensor, checksums);
}

Reader decodeBitmask(const Tensor& tensor, Checksums* checksums);
NDArray densify(const Tensor& matrix);

/// Refuses a sparse matrix whose indexes are damaged. Returns nothing if its zeros are its elements
/// less its stored nonzeros, and else why they are not, as words that follow "a matrix that".
std::string whyUncountable(const Tensor& matrix);

}  // namespace nd4j::checkpoint
