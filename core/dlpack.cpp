#include "core/dlpack.h"

#include <bit>
#include <cstring>

#include "core/refuse.h"
#include "core/types.h"

namespace nd4j {
namespace {

/// The DataType for each DLPack code and log2 of the width.
constexpr auto kTypeByCode = [] {
  std::array<std::array<DataType, 5>, 16> types{};
  for (auto& widths : types) widths.fill(ANY);
  for (size_t type = 0; type < kTypes.size(); ++type) {
    const int order = std::countr_zero(static_cast<unsigned>(kTypes[type].width));
    types[kTypes[type].dlpackCode][order] = static_cast<DataType>(type);
  }
  return types;
}();

DataType typeOf(DLDataType type) {
  if (type.lanes != 1) {
    refuse(NDOPS_BAD_INPUT, "the type has ", type.lanes, " vector lanes; it must have 1");
  }
  const int order = std::countr_zero(type.bits) - 3;
  const bool listed = type.code < kTypeByCode.size() && order >= 0 && type.bits == 8 << order;
  if (!listed || kTypeByCode[type.code][order] == ANY) {
    refuse(NDOPS_BAD_INPUT, "unknown type: DLPack code ", type.code, " with ", type.bits, " bits");
  }
  return kTypeByCode[type.code][order];
}

Device deviceOf(const DLDevice& device, void* stream) {
  int32_t type = 0;  // as a number: a caller's newer DLPack has values that our enum lacks
  std::memcpy(&type, &device.device_type, sizeof type);
  if (type == kDLCPU || type == kDLCUDAHost) return {};
  if (type != kDLCUDA && type != kDLCUDAManaged) {
    refuse(NDOPS_BAD_INPUT, "unknown device: DLPack device type ", type,
           "; it must be kDLCPU, kDLCUDAHost, kDLCUDA or kDLCUDAManaged");
  }
  return {Device::CUDA, device.device_id, stream};
}

size_t checkedRank(const DLTensor& tensor) {
  if (tensor.ndim < 0) refuse(NDOPS_BAD_PARAMS, "the rank, ", tensor.ndim, ", is negative");
  if (tensor.ndim > kMaxRank) {
    refuse(NDOPS_BAD_RANK, "rank ", tensor.ndim, " is over the limit of ", kMaxRank);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    refuse(NDOPS_BAD_PARAMS, "shape is null, but the rank is ", tensor.ndim);
  }
  return tensor.ndim;
}

}  // namespace

NDArray::NDArray(const DLTensor& tensor, void* stream)
    : shape_(typeOf(tensor.dtype)),

      data_(tensor.data ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr),
      device_(deviceOf(tensor.device, stream)) {
  for (size_t axis = 0, rank = checkedRank(tensor); axis < rank; ++axis) {
    shape_.lengths.push_back(tensor.shape[axis]);
    if (tensor.strides) strides_.push_back(tensor.strides[axis]);
  }
  checkLayout();
}

const DLTensor& tensorOf(const DLManagedTensorVersioned& managed) {
  if (managed.version.major != 1) {
    refuse(NDOPS_BAD_PARAMS, "the tensor is of DLPack ", managed.version.major, ".",
           managed.version.minor, "; ndops takes 1.x");
  }
  return managed.dl_tensor;
}

DLTensor NDArray::toDLPack() const {
  return describeTensor(shape_, device_, data_, strides_.begin());
}

}  // namespace nd4j
