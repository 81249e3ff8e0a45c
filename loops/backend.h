// The interface between ops and kernels, which the CPU and CUDA both implement.
//
// Ops have checked everything by now. Inputs may have any strides and alignment, and may be empty.
// Outputs have the right type and shape, are contiguous and aligned, and are never empty.
#pragma once

#include <span>
#include <string>

#include "loops/memory.h"
#include "loops/zero_test.h"

namespace nd4j {

/// A set of axes: bit k stands for axis k.
using AxisSet = uint64_t;

constexpr AxisSet allAxes(int rank) { return rank == 0 ? 0 : ~0ULL >> (64 - rank); }

/// What a count writes. The counts are int64. The fraction is zeros / elements, divided as doubles
/// and then rounded to the output's type (one of the four floats), or NaN of no elements.
enum class Tally : uint8_t { kNonzeros, kZeros, kZeroFraction };

/// One bit for each element of an array, in row-major order, and the number of set bits ahead of
/// each tile. The memory is on the array's device, and the back end chooses the size of a tile.
struct Mask {
  Mask() {}  // NOLINT(modernize-use-equals-default): `= default` would zero `small`
  Mask(const Mask&) = delete;
  Mask& operator=(const Mask&) = delete;

  int64_t length = 0;
  uint64_t* words = nullptr;
  int64_t* offsets = nullptr;
  std::shared_ptr<void> owner;
  uint64_t small[128];  ///< Where the CPU keeps a short mask, to spare an allocation.
};

/// Where coordinates go: axis k of hit h is written to `axes[k][h * step]`. Either `step` is 1, or
/// it is the rank and the axes are the columns of one matrix.
struct Coordinates {
  std::span<int64_t* const> axes;
  int64_t step = 1;
  int64_t capacity = 0;  ///< Hits past this many are dropped.
};

class Backend : public Memory {
 public:
  /// For people: the instruction set, or the devices, one a line.
  virtual std::string describe() const = 0;

  /// Counts along `axes`. The elements of `out` are those of the other axes, in row-major order.
  virtual void count(const NDArray& x, const ZeroTest& test, AxisSet axes, Tally tally,
                     const NDArray& out) const = 0;

  /// Writes to the int64 scalar `out` how many groups of `m` along `axis` have over `n` nonzeros.
  virtual void countViolations(const NDArray& x, const ZeroTest& test, int axis, int n, int m,
                               const NDArray& out) const = 0;

  /// Fills a fresh `mask` from `x`, reading it once.
  virtual void pack(const NDArray& x, const ZeroTest& test, Mask& mask) const = 0;

  /// The number of set bits. This is the only kernel call that waits for the device.
  virtual int64_t hits(const Device& device, const Mask& mask) const = 0;

  /// Writes the coordinates of the set bits, in order, in an array of these lengths. The rank and
  /// the capacity are at least 1.
  virtual void expand(const Device& device, const Mask& mask, const Dims& lengths,
                      const Coordinates& out) const = 0;

  /// Finishes the int64 matrix `rows`, which may be empty: the rows from the number of set bits on
  /// become `fill`, and the int64 scalar `total` gets that number.
  virtual void pad(const Mask& mask, int64_t fill, const NDArray& rows,
                   const NDArray& total) const = 0;

  /// Takes `x` in row-major order as [any, mask.length, inner], and copies to `out` the entries of
  /// the middle axis whose bit is set.
  virtual void compress(const NDArray& x, const Mask& mask, int64_t inner,
                        const NDArray& out) const = 0;

  /// `out = cond ? x : y`. All four have one shape, so broadcasting is a stride of 0. `out` may be
  /// exactly any of the others.
  virtual void select(const NDArray& cond, const ZeroTest& test, const NDArray& x, const NDArray& y,
                      const NDArray& out) const = 0;

 protected:
  ~Backend() = default;
};

/// Loads the device's module on first use, or throws why it cannot.
const Backend& backendOf(const Device& device);

}  // namespace nd4j
