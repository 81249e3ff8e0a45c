// NDArray: a typed, strided view of memory, which may share in owning it. Its other members are in
// array/, grouped by job, as bases that hold no data.
#pragma once

#include <ndops/array/lambdas.h>
#include <ndops/array/printing.h>
#include <ndops/array/values.h>
#include <ndops/array/views.h>
#include <ndops/status.h>

#include <memory>
#include <vector>

namespace nd4j {

constexpr int kMaxRank = 64;

/// Where an array's memory is. Work on a CUDA array is queued on `stream`.
struct Device {
  enum Kind : uint8_t { CPU, CUDA };

  Kind kind = CPU;
  int id = 0;
  void* stream = nullptr;  ///< A cudaStream_t; null is the default stream.
};

/// An array's type and lengths.
struct Shape {
  Shape(DataType elementType, Dims axisLengths)
      : type(elementType), lengths(std::move(axisLengths)) {}
  explicit Shape(DataType elementType) : type(elementType) {}

  DataType type;
  Dims lengths;
};

namespace reduce {
enum LongOps : uint8_t { CountNonZero, CountZero };
}

/// A copy of an NDArray views the same elements; `dup` makes a deep one. Misuse throws Error.
class NDOPS_API NDArray : public detail::ArrayViews,
                          public detail::ArrayValues,
                          public detail::ArrayLambdas,
                          public detail::ArrayPrinting {
 public:
  /// Allocates a row-major array of zero bytes.
  explicit NDArray(const Shape& shape, Device device = {});

  /// Views `data`, the address of the first element, without a copy. No strides means row-major.
  /// `owner`, if given, is held for as long as any copy of the array lives.
  NDArray(void* data, DataType type, Dims lengths, Dims strides = {}, Device device = {},
          std::shared_ptr<void> owner = nullptr);

  /// Views `data` on the CPU as one of libnd4j's shape buffers describes it: the rank, the lengths,
  /// the strides, and then the type, which ArrayOptions::setDataType writes.
  NDArray(void* data, const Nd4jLong* shapeBuffer);

  /// Views a DLPack tensor without a copy.
  explicit NDArray(const DLTensor& tensor, void* stream = nullptr);

  NDArray(const NDArray&) = default;
  NDArray(NDArray&&) = default;
  ~NDArray() = default;

  /// Makes this a view of the other's elements. Only an op's output, in its body, has them copied
  /// into it, as in libnd4j. To write to any other array, such as a sub-range, use `assign`.
  NDArray& operator=(NDArray other) &;

  /// The array as a DLPack tensor, valid for as long as this object is.
  DLTensor toDLPack() const;

  /// A row-major copy on `device`, which may be the array's own.
  NDArray to(Device device) const;

  void* buffer() const { return data_; }
  DataType dataType() const { return shape_.type; }
  /// The bytes in one element.
  size_t sizeOfT() const { return width_; }
  const Shape& shapeInfo() const { return shape_; }
  const Dims& lengths() const { return shape_.lengths; }
  const Dims& strides() const { return strides_; }
  const Device& device() const { return device_; }

  int rankOf() const { return static_cast<int>(lengths().size()); }
  Nd4jLong lengthOf() const { return length_; }
  /// A negative axis counts from the end.
  Nd4jLong sizeAt(int axis) const;
  /// True of rank 0 and of the shape [1].
  bool isScalar() const { return length_ == 1 && rankOf() <= 1; }
  bool isEmpty() const { return length_ == 0; }
  /// Whether the elements lie side by side in row-major order.
  bool isContiguous() const { return contiguous_; }
  bool isSameShape(const NDArray& other) const { return lengths() == other.lengths(); }
  bool isSameShape(std::initializer_list<int64_t> other) const { return lengths() == Dims(other); }
  bool isSameShape(const NDArray* other) const { return isSameShape(*other); }

  /// Reads the element at a row-major index; on a device, this waits for the stream. Conversion
  /// rounds to nearest between floats, wraps between integers, truncates and saturates from float
  /// to integer (NaN gives 0), and drops an imaginary part.
  template <class T>
  T e(Nd4jLong index) const {
    T value{};
    read(index, &value, dataTypeOf<T>());
    return value;
  }

  /// Writes the element at a row-major index, converting as `e` does.
  template <class T>
  void p(Nd4jLong index, T value) {
    write(index, &value, dataTypeOf<T>());
  }

  /// An int64 scalar on the array's device.
  NDArray reduceNumber(reduce::LongOps op) const;

 private:
  friend class Call;
  friend struct ArrayAccess;

  /// A flag on one object, which is not handed on to another.
  struct OwnFlag {
    OwnFlag() = default;
    OwnFlag(const OwnFlag& /*other*/) {}
    OwnFlag(OwnFlag&& other) noexcept { other.isSet = false; }

    bool isSet = false;
  };

  void checkLayout();
  void* addressOf(Nd4jLong index) const;
  void read(Nd4jLong index, void* value, DataType type) const;
  void write(Nd4jLong index, const void* value, DataType type);

  Shape shape_;
  Dims strides_;
  void* data_ = nullptr;
  int64_t length_ = 0;
  uint8_t width_ = 0;
  bool contiguous_ = true;
  bool readOnly_ = false;  ///< An op's input, or a copy of one.
  OwnFlag isOutput_;
  Device device_;
  std::shared_ptr<void> owner_;
};

/// Makes arrays on the CPU. `order` is 'c' (row-major) or 'f' (column-major).
class NDOPS_API NDArrayFactory {
 public:
  /// An array of zero bytes.
  static NDArray create(char order, const Dims& lengths, DataType type);

  /// An array of `values`, which are in memory order; with none, an array of zeros.
  template <class T>
  static NDArray create(char order, const Dims& lengths, const std::vector<T>& values = {}) {
    NDArray array = create(order, lengths, dataTypeOf<T>());
    checkCount(array, values.size());
    auto* next = static_cast<T*>(array.buffer());
    for (const T value : values) *next++ = value;
    return array;
  }

  /// A vector of real values, as in `create<float>({1, 2})`. One value in braces makes a scalar.
  template <class T>
    requires std::is_arithmetic_v<T>
  static NDArray create(const std::vector<T>& values) {
    return create<T>('c', {static_cast<int64_t>(values.size())}, values);
  }
  template <class T, size_t N>
    requires(N > 1 && (std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>))
  static NDArray create(const T (&values)[N]) {
    return create<T>('c', {N}, std::vector<T>(values, values + N));
  }

  /// A scalar.
  template <class T>
  static NDArray create(T value) {
    return create<T>('c', {}, std::vector<T>{value});
  }

 private:
  static void checkCount(const NDArray& array, size_t values);
};

}  // namespace nd4j
