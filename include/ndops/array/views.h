// The members of NDArray that describe its axes, or give another view of its elements.
#pragma once

#include <ndops/data_type.h>
#include <ndops/list.h>

#include <vector>

namespace nd4j {

class NDArray;

/// One number for each axis: lengths, or strides in elements.
using Dims = List<int64_t>;

namespace detail {

/// A view keeps the elements alive, and is on the same device and stream.
class NDOPS_API ArrayViews {
 public:
  /// The same elements under other lengths, of which one may be -1. As in libnd4j, they are taken
  /// and placed in row-major order, and `order`, 'c' or 'f', is only about memory. The result is a
  /// view if strides can describe it and it does not lie in the other order, and else a copy.
  NDArray reshape(char order, const Dims& lengths) const;

  /// A view whose axis k is the axis `axes[k]` of this array.
  NDArray permute(const Dims& axes) const;

  /// A view with the axes in reverse.
  NDArray transpose() const;

  /// A view of a sub-range. Each axis has a start and an end in `ranges`, and a step if `stepped`.
  /// As in libnd4j, equal numbers such as 0, 0 take the whole axis, -1 stands for its length, and
  /// an axis whose range has length 1 is dropped unless `keepAxes`.
  NDArray operator()(const Dims& ranges, bool keepAxes = false, bool stepped = false) const;

  std::vector<Nd4jLong> getShapeAsVector() const;

  /// 'f' if the elements lie side by side in column-major order but not in row-major, and else 'c'.
  char ordering() const;

  /// As in libnd4j, true of [n] for n > 0, and of [1, n] and [n, 1] for n > 1.
  bool isVector() const;

  /// As in libnd4j, true of rank 2 with both lengths over 1.
  bool isMatrix() const;

 protected:
  ArrayViews() = default;
};

}  // namespace detail
}  // namespace nd4j
