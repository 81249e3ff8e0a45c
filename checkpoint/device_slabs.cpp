#include "checkpoint/device_slabs.h"

#include "checkpoint/encodings/masked.h"
#include "core/overlap.h"

namespace nd4j::checkpoint {
namespace {

bool isArrayOn(const Tensor& tensor, const Device& device) {
  return tensor.encoding == Encoding::kPlain && isSameDevice(tensor.source->device(), device);
}

}  // namespace

bool staysOnDevice(const Tensor& tensor) {
  const Device device = tensor.source->device();
  if (device.kind == Device::CPU) return false;
  if (tensor.encoding != Encoding::kMasked) return isArrayOn(tensor, device);
  return isArrayOn(tensor.parts[0], device) && isArrayOn(tensor.parts[1], device);
}

SlabReader openDeviceSlabs(const Tensor& tensor) {
  if (tensor.encoding == Encoding::kPlain) {
    return [&tensor](const Box& box) { return viewOf(tensor, box); };
  }
  const NDArray zero(Shape{tensor.type, {}}, tensor.source->device());
  return [&tensor, zero](const Box& box) {
    NDArray masked(Shape{tensor.type, box.lengths}, zero.device());
    applyMask(viewOf(tensor.parts[0], box), viewOf(tensor.parts[1], box), zero.buffer(), masked);
    return masked;
  };
}

}  // namespace nd4j::checkpoint
