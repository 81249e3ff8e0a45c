// The members of NDArray that copy, convert, compare or hand out all of its elements.
#pragma once

#include <ndops/data_type.h>

#include <memory>
#include <vector>

namespace nd4j {

class NDArray;

namespace detail {

/// Values convert as NDArray::e describes. On a GPU, copies within one type stay on the device and
/// do not wait; whatever converts, compares or takes a value from the host goes through the host.
class NDOPS_API ArrayValues {
 public:
  /// A copy with elements of its own: row-major for 'c', column-major for 'f', and as ordering()
  /// says for 'a'.
  NDArray dup(char order = 'a') const;

  /// A row-major copy of another type.
  NDArray cast(DataType type) const;

  /// Writes the elements of `source`, which may have any type and device, and may overlap this
  /// array. It must broadcast to this shape, or have as many elements, which then go in row-major
  /// order.
  void assign(const NDArray& source);
  void assign(const NDArray* source) { assign(*source); }

  /// Writes one value to every element.
  template <Element T>
  void assign(T value) {
    fill(&value, dataTypeOf<T>());
  }

  /// Clears every bit of every element.
  void nullify();

  /// Whether the types, shapes and values agree. Integers must be equal. Floats may differ by
  /// `tolerance`, or by that share of the larger, and NaN equals nothing. As in libnd4j, a vector
  /// of rank 1 is also compared with an array of rank 2 that has as many elements.
  bool equalsTo(const NDArray& other, double tolerance = 1e-5) const;
  bool equalsTo(const NDArray* other, double tolerance = 1e-5) const {
    return equalsTo(*other, tolerance);
  }

  /// The elements in row-major order.
  template <class T>
  std::vector<T> asVectorT() const {
    size_t length = 0;
    const std::shared_ptr<const void> values = hostValues(dataTypeOf<T>(), length);
    const auto* first = static_cast<const Stored<T>*>(values.get());
    return std::vector<T>(first, first + length);
  }

  /// The first element; strides() lead to the others. Throws unless the array has the type T, is
  /// aligned to it and is on the CPU.
  template <class T>
  T* bufferAsT() const {
    return static_cast<T*>(hostBuffer(dataTypeOf<std::remove_const_t<T>>()));
  }

 protected:
  ArrayValues() = default;

 private:
  void fill(const void* value, DataType type);
  std::shared_ptr<const void> hostValues(DataType type, size_t& length) const;
  void* hostBuffer(DataType type) const;
};

}  // namespace detail
}  // namespace nd4j
