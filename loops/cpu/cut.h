// Finding the k-th smallest magnitude.
#pragma once

#include <ndops/ndarray.h>

#include <algorithm>
#include <limits>
#include <span>

#include "loops/magnitude.h"

namespace nd4j::cpu {

using Arrays = std::span<const NDArray* const>;

/// The k-th smallest magnitude, and how many elements are below it and at most it.
struct Cut {
  Magnitude magnitude;
  int64_t below;
  int64_t atMost;

  /// Stands for every element of that magnitude, which spares counting them.
  static constexpr int64_t kEveryTie = std::numeric_limits<int64_t>::max();

  /// How many elements of that magnitude are among the k smallest.
  int64_t tiesAmong(int64_t k) const {
    return k >= atMost ? kEveryTie : std::max<int64_t>(k - below, 0);
  }
};

/// `k` is from 1 to the number of elements.
Cut findCut(Arrays arrays, int64_t k);
Cut findCut(const NDArray& x, int64_t k);

}  // namespace nd4j::cpu
