// The kernel that chooses between two arrays.
#pragma once

#include "loops/backend.h"
#include "loops/zero_test.h"

namespace nd4j {

class Selecting {
 public:
  /// `out = cond ? x : y`. All four have one shape, so broadcasting is a stride of 0. `out` may be
  /// exactly any of the others.
  virtual void select(const NDArray& cond, const ZeroTest& test, const NDArray& x, const NDArray& y,
                      const NDArray& out) const = 0;

 protected:
  ~Selecting() = default;
};

}  // namespace nd4j
