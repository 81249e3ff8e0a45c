// Everything about an array's zeros, from one read of it.
#pragma once

#include "loops/backend.h"
#include "loops/zero_test.h"

namespace nd4j {

/// How the grid divides axis 0 or 1 of an array that may be a piece of a larger one.
struct Cells {
  int64_t size = 0;   ///< The slices in a cell; 0 for all of them.
  int64_t first = 0;  ///< Where the array's slice 0 is in the larger one.

  /// The end of the cell that holds slice `index`, but no more than `length`.
  int64_t endOf(int64_t index, int64_t length) const {
    if (size == 0) return length;
    const uint64_t left = size - (static_cast<uint64_t>(first) + index) % size;
    return left < static_cast<uint64_t>(length - index) ? index + static_cast<int64_t>(left)
                                                        : length;
  }

  /// The cells that `length` slices touch.
  int64_t count(int64_t length) const {
    const int64_t end = endOf(0, length);
    return end == length ? length > 0 : (length - end - 1) / size + 2;
  }
};

struct ProfileRequest {
  ZeroTest test;
  int n = 0;
  int m = 1;
  int axis = -1;  ///< Of the groups, whose length m divides; or -1 to count no violations.
  Cells cells[2];
};

/// Each is contiguous, and as long as the array and the request make it.
struct ProfileOutputs {
  int64_t* zeros;
  uint8_t* live[2];
  int64_t* violations;
  int64_t* grid;
};

class Profiling {
 public:
  /// The outputs are on `x`'s device, and those of an empty `x` may be empty.
  virtual void profile(const NDArray& x, const ProfileRequest& request,
                       const ProfileOutputs& out) const = 0;

 protected:
  ~Profiling() = default;
};

}  // namespace nd4j
