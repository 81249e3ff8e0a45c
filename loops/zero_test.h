// Whether an element is zero, as a test on its bits. Kernels therefore depend on an element's width
// and not on its type, and results do not depend on the processor's flush-to-zero mode.
#pragma once

#include <ndops/data_type.h>

namespace nd4j {

/// Read as an unsigned integer x of `width` bytes, an element is nonzero when
///
///     ((x + bias) & mask) > limit  ||  x == special
///
/// A 16-byte element is nonzero when either of its 8-byte halves is.
struct ZeroTest {
  int width = 1;
  uint64_t mask = 0;   ///< Every bit of the width but a float's signs.
  uint64_t bias = 0;   ///< Moves a signed integer's [-t, t] to [0, 2t].
  uint64_t limit = 0;  ///< The greatest value that is zero.
  int special = -1;    ///< Only for 1-byte floats: a byte that is never zero. -1 for none.

  /// Whether the test comes down to `(x & mask) != 0`, as it always does for complex numbers.
  bool isPlain() const { return limit == 0 && bias == 0 && special < 0; }
};

/// The test for |x| <= threshold. The threshold is not negative or NaN, and 0 for complex types.
ZeroTest zeroTest(DataType type, double threshold = 0);

}  // namespace nd4j
