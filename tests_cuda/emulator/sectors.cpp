// Lanes run one after another here, so a request is put together afterwards: it is what each lane
// accessed on its n-th visit to one site since the warp last met. Lanes that skip a visit are out
// of step from then on, which adds a few sectors at the edges of an array.
#include "tests_cuda/emulator/sectors.h"

#include <device_launch_parameters.h>

#include <map>
#include <set>
#include <utility>

namespace nd4j::emulator {
namespace {

struct Site {
  int visits[32] = {};                          // by lane
  std::set<std::pair<int, uintptr_t>> touched;  // a visit and a sector
};

std::map<const void*, Site> sites;
int64_t sectors = 0;

}  // namespace

bool countingSectors = false;

void noteAccess(const void* site, uintptr_t address, size_t bytes) {
  if (!isDeviceMemory(address)) return;
  Site& here = sites[site];
  const int visit = here.visits[threadIdx.x % 32]++;
  for (uintptr_t s = address / kSectorBytes; s * kSectorBytes < address + bytes; ++s) {
    here.touched.emplace(visit, s);
  }
}

void settleWarp() {
  for (const auto& [address, site] : sites) sectors += site.touched.size();
  sites.clear();
}

std::optional<int64_t> sectorsOf(const std::function<void()>& work) {
  struct Counting {
    Counting() { countingSectors = true; }
    ~Counting() { countingSectors = false; }
  } const counting;
  sectors = 0;
  work();
#ifdef NDOPS_INSTRUMENTED
  return sectors;
#else
  return std::nullopt;
#endif
}

}  // namespace nd4j::emulator
