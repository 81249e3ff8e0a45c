// Holds kernels to the bytes that they must move. Tag such a test [.traffic]: it has an entry of
// its own in CTest, since some builds skip it.
#pragma once

#include "tests_cuda/twin.h"

namespace nd4j::testing {

/// The bytes of an array's elements, counting those of a broadcast axis once.
int64_t bytesIn(const NDArray& x);

/// Checks that the sectors which kernels touch during `work` come to at least `needed` bytes, and
/// at most `allowed` times that.
void checkTraffic(int64_t needed, const std::function<void()>& work, double allowed = 1.25);

struct Budget {
  int64_t extra = 0;  ///< Bytes that are needed beyond the inputs and outputs, such as a mask's.
};

/// Checks that an op agrees with the CPU, and reads its inputs and writes its outputs about once.
void checkTraffic(const char* name, const std::vector<Twin>& inputs,
                  const List<int64_t>& iArgs = {}, const Budget& budget = {});

}  // namespace nd4j::testing
