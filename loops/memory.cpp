// Allocating arrays, and the members of NDArray that need the back end of their device.
#include "loops/memory.h"

#include <algorithm>

#include "core/overlap.h"
#include "core/refuse.h"
#include "core/types.h"

namespace nd4j {
namespace {

constexpr size_t kWidestElement = 16;

size_t bytesOf(const NDArray& array) { return array.lengthOf() * array.sizeOfT(); }

}  // namespace

NDArray allocateArray(const Shape& shape, const Device& device) {
  const Memory& memory = memoryOf(device);
  std::shared_ptr<void> owner;
  // An empty array needs no memory, and NDArray refuses a negative length.
  if (std::ranges::all_of(shape.lengths, [](int64_t length) { return length > 0; })) {
    int64_t bytes = infoOf(shape.type).width;
    for (const int64_t length : shape.lengths) {
      if (__builtin_mul_overflow(bytes, length, &bytes)) {
        refuse(NDOPS_OUT_OF_MEMORY, "no memory can hold an array of shape ", shape.lengths);
      }
    }
    owner = memory.allocate(device, bytes);
  }
  void* data = owner.get();
  return {data, shape.type, shape.lengths, {}, device, std::move(owner)};
}

NDArray::NDArray(const Shape& shape, Device device) : NDArray(allocateArray(shape, device)) {
  if (!isEmpty()) memoryOf(device).clear(device, data_, bytesOf(*this));
}

NDArray NDArray::to(Device device) const {
  const bool sameDevice = isSameDevice(device, device_);
  const bool throughHost = device.kind != Device::CPU && device_.kind != Device::CPU;
  if (!sameDevice && !isContiguous()) return to(device_).to(device);
  // A copy to another stream goes the same way, which orders it after the work on both.
  if (throughHost && (!sameDevice || device.stream != device_.stream)) return to({}).to(device);

  NDArray copy = allocateArray(shape_, device);
  if (isEmpty()) return copy;
  if (sameDevice) {
    memoryOf(device).copy(*this, copy);
  } else if (device.kind == Device::CPU) {
    memoryOf(device_).download(device_, copy.data_, data_, bytesOf(copy));
  } else {
    memoryOf(device).upload(device, copy.data_, data_, bytesOf(copy));
  }
  return copy;
}

void NDArray::read(Nd4jLong index, void* value, DataType type) const {
  std::byte element[kWidestElement];
  memoryOf(device_).download(device_, element, addressOf(index), width_);
  detail::convert(element, dataType(), value, type);
}

void NDArray::write(Nd4jLong index, const void* value, DataType type) {
  if (readOnly_)
    refuse(NDOPS_BAD_PARAMS,
           "an input may not be written to, nor may a copy of its NDArray, which shares its "
           "elements; x->to(x->device()) makes one that may");
  std::byte element[kWidestElement];
  detail::convert(value, type, element, dataType());
  memoryOf(device_).upload(device_, addressOf(index), element, width_);
}

NDArray NDArrayFactory::create(char order, const Dims& lengths, DataType type) {
  if (order != 'c' && order != 'f') refuse(NDOPS_BAD_PARAMS, "the order must be 'c' or 'f'");
  NDArray array(Shape{type, lengths});
  if (order == 'c' || array.isEmpty()) return array;
  Dims strides;
  int64_t stride = 1;
  for (const int64_t length : lengths) strides.push_back(std::exchange(stride, stride * length));
  return {array.buffer(), type, lengths, strides, {}, std::make_shared<NDArray>(array)};
}

}  // namespace nd4j
