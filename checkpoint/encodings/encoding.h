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
  bool hasPattern = false;  ///< Whether, given the type UINT8, it only tells zeros from the rest.
};

const Decoder& decoderOf(const Tensor& tensor);

/// Decoder::elements, which every tensor that is stored as one piece has.
inline Reader openElements(const Tensor& tensor, Checksums* checksums = nullptr) {
  return decoderOf(tensor).elements(tensor, checksums);
}

Reader decodeBitmask(const Tensor& tensor, Checksums* checksums);
Reader decodeGgml(const Tensor& tensor, Checksums* checksums);
Reader decodePacked(const Tensor& tensor, Checksums* checksums);
SlabReader decodeScaled(const Tensor& tensor, Checksums* checksums);
Reader decodeScattered(const Tensor& tensor, Checksums* checksums);
Reader decodeVarints(const Tensor& tensor, Checksums* checksums);
NDArray densify(const Tensor& matrix);

}  // namespace nd4j::checkpoint
