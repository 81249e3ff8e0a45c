// What only the emulator can show of the kernels.
#include <random>

#include "loops/cuda/indexer.cuh"
#include "tests_cuda/emulator/grid.h"
#include "tests_cuda/emulator/machine.h"
#include "tests_cuda/limits.h"
#include "tests_cuda/twin.h"

namespace nd4j::testing {
namespace {

using emulator::usage;

int64_t launchesOf(const char* name, const std::vector<Twin>& inputs) {
  const int64_t before = usage().launches;
  checkAgrees(name, inputs);
  return usage().launches - before;
}

TEST_CASE("a small input takes one launch to count, to pack or to select, however it lies") {
  for (const View& view : {View{{90, 90}}, View{{90, 90}, {1, 90}}, View{{90, 90}, {}, 4}}) {
    const Twin x = twinOf(FLOAT32, view);
    CHECK(launchesOf("count_nonzero", {x}) == 1);
    CHECK(launchesOf("pack_mask", {x}) == 1);
    CHECK(launchesOf("select", {x, x, x}) == 1);
  }
}

TEST_CASE("Where takes two launches up to 2^18 elements, and a scan from there on") {
  CHECK(launchesOf("Where", {twinOf(BOOL, {{20000}}, 0.01)}) == 2);
  CHECK(launchesOf("Where", {twinOf(BOOL, {{1 << 18}}, 0.01)}) == 2);
  CHECK(launchesOf("Where", {twinOf(BOOL, {{(1 << 18) + 1}}, 0.01)}) == 3);
}

TEST_CASE("a test's limit caps a grid, until the end of its scope") {
  const Twin x = twinOf(FLOAT32, {{300, 400}});
  const auto blocksOfSelect = [&] {
    const int64_t before = emulator::blocksRun();
    checkAgrees("select", {x, x, x});
    return emulator::blocksRun() - before;
  };
  {
    const LowLimits low({.blocks = 2});
    CHECK(blocksOfSelect() == 2);
  }
  CHECK(blocksOfSelect() > 2);
}

// CTest runs this alone, and expects the time limit to end it.
TEST_CASE("a kernel that never ends", "[.endless]") {
  emulator::runGrid(1, 32, [] {
    for (;;) __syncthreads();
  });
}

template <class Index>
void checkDivider() {
  constexpr Index kMost = std::numeric_limits<Index>::max();
  std::mt19937_64 random(1);
  const auto ofAnySize = [&]() -> Index {
    return (random() & kMost) >> random() % (8 * sizeof kMost);
  };
  std::vector<Index> divisors{kMost};
  for (Index power = kMost / 2 + 1; power > 1; power /= 2) {
    divisors.insert(divisors.end(), {power - 1, power, power + 1, ofAnySize() | 1});
  }
  for (const Index d : divisors) {
    const cuda::Divider divider(d);
    const Index multiple = kMost / d * d;
    for (const Index n : {Index{0}, d - 1, d, multiple - 1, multiple, kMost, ofAnySize()}) {
      CAPTURE(n, d);
      REQUIRE(divider.quotient(n) == n / d);
    }
  }
}

TEST_CASE("division by multiplication is exact up to the largest index") {
  checkDivider<int32_t>();
  checkDivider<int64_t>();
}

}  // namespace
}  // namespace nd4j::testing
