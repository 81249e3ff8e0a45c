// The kernel that compares two masks.
#pragma once

#include "loops/masking.h"

namespace nd4j {

class Overlaps {
 public:
  /// The masks have one length. Element [i, j] of the int64 matrix `out` gets the number of places
  /// where `a` has the bit i and `b` the bit j.
  virtual void countOverlap(const Mask& a, const Mask& b, const NDArray& out) const = 0;

 protected:
  ~Overlaps() = default;
};

}  // namespace nd4j
