// The kernels that rank elements, in the order of loops/magnitude.h. Among equals, the earlier in
// row-major order is the smaller.
#pragma once

#include <optional>
#include <span>

#include "loops/backend.h"

namespace nd4j {

/// The most elements in an N:M group.
constexpr int kLargestGroup = 64;

/// `out` gets `x`, with +0 where `score` is small. The three have one shape and are not empty.
/// `score` may be exactly `x`, and `out` may be exactly `x`.
struct PruningArrays {
  const NDArray& x;
  const NDArray& score;
  const NDArray& out;
};

class Pruning {
 public:
  /// Writes to the float64 scalar `out` the k-th smallest magnitude, from 1, in all the arrays.
  virtual void kthMagnitude(std::span<const NDArray* const> arrays, int64_t k,
                            const NDArray& out) const = 0;

  /// Prunes the `k` smallest of all, or of each line along `axis`. `k` is at least 1, and a
  /// line along an axis is longer than kLargestGroup.
  virtual void pruneSmallest(const PruningArrays& arrays, int64_t k,
                             std::optional<int> axis) const = 0;

  /// Prunes all but the `n` largest in each group of `m` along `axis`.
  virtual void pruneGroups(const PruningArrays& arrays, int axis, int n, int m) const = 0;

 protected:
  ~Pruning() = default;
};

}  // namespace nd4j
