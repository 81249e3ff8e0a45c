// The k-th smallest magnitude tells how many elements each array is to lose: all of its own that
// are below that, and its share of the ties. prune_smallest then takes that many.
#include "cli/prune/on_devices.h"

#include <ndops/op_class.h>

#include <algorithm>
#include <vector>

#include "core/overlap.h"
#include "loops/magnitude.h"

namespace nd4j::cli {
namespace {

using Arrays = std::span<const NDArray* const>;

int64_t countAtMost(const NDArray& x, Magnitude magnitude) {
  if (magnitude < 0) return 0;
  if (magnitude == kNanMagnitude) return x.lengthOf();
  return ops::count_zero().evaluate({&x}, {valueOf(magnitude)}).at(0)->e<int64_t>(0);
}

// No op takes inputs from several devices, but their counts add. This reads the arrays 63 times.
Magnitude bisect(Arrays arrays, int64_t k) {
  Magnitude low = 0;
  for (Magnitude high = kNanMagnitude; low < high;) {
    const Magnitude middle = low + (high - low) / 2;
    int64_t count = 0;
    for (const NDArray* x : arrays) count += countAtMost(*x, middle);
    if (count >= k) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Magnitude kthOf(Arrays arrays, int64_t k) {
  const auto isBesideFirst = [&](const NDArray* x) {
    return isSameDevice(x->device(), arrays[0]->device());
  };
  if (!std::ranges::all_of(arrays, isBesideFirst)) return bisect(arrays, k);
  const ResultSet kth = ops::kth_magnitude().evaluate({arrays.data(), arrays.size()}, {}, {k});
  return magnitudeOf(DOUBLE, std::bit_cast<uint64_t>(kth.at(0)->e<double>(0)));
}

void pruneSmallest(NDArray x, int64_t k) {
  const Status status = ops::prune_smallest().execute({&x}, {&x}, {}, {k});
  if (!status.ok()) throw Error(status, status.message());
}

}  // namespace

void pruneOnDevices(Arrays arrays, int64_t k) {
  if (arrays.size() == 1) return pruneSmallest(*arrays[0], k);
  const Magnitude kth = kthOf(arrays, k);
  std::vector<int64_t> below;
  int64_t ties = k;
  for (const NDArray* x : arrays) ties -= below.emplace_back(countAtMost(*x, kth - 1));
  for (size_t n = 0; n < arrays.size(); ++n) {
    const int64_t own = ties > 0 ? std::min(ties, countAtMost(*arrays[n], kth) - below[n]) : 0;
    pruneSmallest(*arrays[n], below[n] + own);
    ties -= own;
  }
}

}  // namespace nd4j::cli
