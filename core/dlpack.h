// DLPack's description of a tensor, from ours.
#pragma once

#include <ndops/ndarray.h>

#include "core/types.h"

namespace nd4j {

/// A tensor with no data and no strides. It points into `shape`.
inline DLTensor describeTensor(const Shape& shape, const Device& device) {
  const TypeInfo& type = kTypes.at(shape.type);
  DLTensor tensor{};
  tensor.device = {device.kind == Device::CPU ? kDLCPU : kDLCUDA, device.id};
  tensor.ndim = static_cast<int>(shape.lengths.size());
  tensor.dtype = {type.dlpackCode, static_cast<uint8_t>(8 * type.width), 1};
  tensor.shape = const_cast<int64_t*>(shape.lengths.begin());
  return tensor;
}

}  // namespace nd4j
