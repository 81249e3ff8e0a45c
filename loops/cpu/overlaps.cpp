// Each mask knows how many bits it has set, so counting those that both have gives all four counts.
#include <atomic>

#include "loops/cpu/backend.h"
#include "loops/cpu/kernels.h"
#include "loops/cpu/threads.h"
#include "loops/layout.h"

namespace nd4j::cpu {

void CpuBackend::countOverlap(const Mask& a, const Mask& b, const NDArray& out) const {
  std::atomic<int64_t> both = 0;
  Team(a.length / 4)
      .runRanges(ceilDiv(a.length, 64), [&](int64_t begin, int64_t end, int /*worker*/) {
        both += kernels().countShared(a.words + begin, b.words + begin, end - begin);
      });
  const int64_t onlyA = hits({}, a) - both;
  const int64_t onlyB = hits({}, b) - both;
  const int64_t counts[] = {a.length - onlyA - onlyB - both, onlyB, onlyA, both};
  std::ranges::copy(counts, static_cast<int64_t*>(out.buffer()));
}

}  // namespace nd4j::cpu
