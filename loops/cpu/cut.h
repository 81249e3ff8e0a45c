// Finding the k-th smallest magnitude, and pruning up to it. `ndops prune` does both to models that
// do not fit in memory, so some of this is exported for it, and is promised to no user.
#pragma once

#include <ndops/ndarray.h>

#include <algorithm>
#include <functional>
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

/// How much there is to rank.
struct Population {
  DataType type = ANY;  ///< One that holds every magnitude.
  int64_t length = 0;
  int64_t bytes = 0;

  void add(DataType elementType, int64_t elements) {
    type = typeForBoth(type, elementType);
    length += elements;
    bytes += elements * kTypes[elementType].width;
  }
};

/// Takes some of the elements. Several threads may call it at once.
using ElementReader = std::function<void(Arrays)>;

/// `showAll` gives every element to its reader once, in any order. It is usually called twice, and
/// at most 70 times. 1 <= k <= population.length.
NDOPS_API Cut findCut(const Population& population, int64_t k,
                      const std::function<void(const ElementReader&)>& showAll);

Cut findCut(Arrays arrays, int64_t k);
Cut findCut(const NDArray& x, int64_t k);

/// Zeroes the elements below `magnitude`, and the first `ties` that equal it. Returns what is left
/// of `ties`. `x` is not empty, and each of its elements has its own place.
NDOPS_API int64_t pruneUpTo(const NDArray& x, Magnitude magnitude, int64_t ties);

}  // namespace nd4j::cpu
