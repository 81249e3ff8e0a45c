// Memory on a device: the part of a back end that NDArray needs.
#pragma once

#include <ndops/ndarray.h>

#include <memory>

namespace nd4j {

/// Work is queued on the device's stream. Failures throw Error or std::bad_alloc.
class Memory {
 public:
  /// Uninitialised, and aligned to at least 64 bytes. `bytes` is positive.
  virtual std::shared_ptr<void> allocate(const Device& device, size_t bytes) const = 0;
  virtual void clear(const Device& device, void* data, size_t bytes) const = 0;
  /// From host memory, which the caller may reuse at once.
  virtual void upload(const Device& device, void* to, const void* from, size_t bytes) const = 0;
  /// To host memory. Waits for the stream.
  virtual void download(const Device& device, void* to, const void* from, size_t bytes) const = 0;
  /// Between two arrays on one device with one type and shape, neither empty, whatever their
  /// strides and alignment.
  virtual void copy(const NDArray& from, const NDArray& to) const = 0;

 protected:
  ~Memory() = default;
};

/// Defined with the back ends. Loads the device's module on first use, or throws why it cannot.
const Memory& memoryOf(const Device& device);

/// A row-major array whose elements are not initialised.
NDArray allocateArray(const Shape& shape, const Device& device);

}  // namespace nd4j
