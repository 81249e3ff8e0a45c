// DLPack's description of a tensor, from ours.
#pragma once

#include <ndops/ndarray.h>

#include "core/types.h"

namespace nd4j {

/// It points into `shape`. It is made in one piece, as filling it in later slows a small call.
inline DLTensor describeTensor(const Shape& shape, const Device& device, void* data = nullptr,
                               const int64_t* strides = nullptr) {
  const TypeInfo& type = kTypes.at(shape.type);
  return {.data = data,
          .device = {device.kind == Device::CPU ? kDLCPU : kDLCUDA, device.id},
          .ndim = static_cast<int>(shape.lengths.size()),
          .dtype = {type.dlpackCode, static_cast<uint8_t>(8 * type.width), 1},
          .shape = const_cast<int64_t*>(shape.lengths.begin()),
          .strides = const_cast<int64_t*>(strides),
          .byte_offset = 0};
}

}  // namespace nd4j
