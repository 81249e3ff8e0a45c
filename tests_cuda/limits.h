// Lowers the module's limits, on a device as in the emulator. With NDOPS_TEST_LOW_LIMITS set, they
// are low for the whole run.
#pragma once

#include "loops/cuda/limits.h"

namespace nd4j::testing {

/// Holds until the end of the scope. By default, an array of a few thousand elements has threads
/// loop over it, with 64-bit indices.
class LowLimits {
 public:
  explicit LowLimits(const cuda::Limits& low = {.blocks = 3, .narrow = 255});
  ~LowLimits();
  LowLimits(const LowLimits&) = delete;
  LowLimits& operator=(const LowLimits&) = delete;

 private:
  cuda::Limits& limits_;
  cuda::Limits before_;
};

}  // namespace nd4j::testing
