// What only the CPU's pruning has: a search that starts from a sample, and streamed stores.
#include <cmath>

#include "loops/cpu/cut.h"
#include "tests_cpu/cases/check.h"

namespace nd4j::testing {
namespace {

TEST_CASE("an ordinary input is searched in two reads, however many ties it has", "[pruning]") {
  Random random(47);
  constexpr int64_t kLength = 1 << 20;
  const auto noise = [&] { return random.below(1 << 30); };
  for (const Sample& x : {floats(kLength, [&](int64_t /*k*/) { return noise(); }),
                          floats(kLength, [](int64_t k) { return k; }),
                          floats(kLength, [&](int64_t k) { return k % 2 * noise(); }),
                          floats(kLength, [](int64_t /*k*/) { return 1; })}) {
    // A sample misleads about once in 2,000 searches.
    int fewest = 70;
    for (const int64_t k : {kLength / 2, kLength / 2 + 20000, kLength / 2 - 20000}) {
      cpu::Population population;
      population.add(FLOAT32, kLength);
      int reads = 0;
      cpu::findCut(population, k, [&](const cpu::ElementReader& read) {
        const NDArray all = x.array();
        read(std::array{&all});
        ++reads;
      });
      fewest = std::min(fewest, reads);
    }
    CHECK(fewest == 2);
  }
}

TEST_CASE("a misleading sample or a changing input cannot prolong the search", "[pruning]") {
  constexpr int64_t kLength = 200000;
  const Sample honest = floats(kLength, [](int64_t k) { return k * 7919 % kLength; });
  const Sample lies[] = {
      floats(kLength, [](int64_t /*k*/) { return 0; }),
      floats(kLength, [](int64_t k) { return k + 10 * kLength; }),
      floats(kLength, [](int64_t k) { return (k - kLength / 2) * 1000; }),  // the pool overflows
      floats(kLength, [](int64_t /*k*/) { return std::nan(""); })};
  cpu::Population population;
  population.add(FLOAT32, kLength);
  int reads = 0;
  const auto search = [&](int64_t k, const auto& sampleOfRead) {
    reads = 0;
    return cpu::findCut(population, k, [&](const cpu::ElementReader& read) {
      const NDArray shown = sampleOfRead(reads++).array();
      read(std::array{&shown});
    });
  };
  for (const int64_t k : {int64_t{1}, int64_t{500}, kLength / 2, kLength}) {
    // The first read only samples, so what it is shown must not change the answer.
    for (const Sample& lie : lies) {
      const cpu::Cut cut =
          search(k, [&](int read) -> const Sample& { return read == 0 ? lie : honest; });
      CHECK(std::bit_cast<double>(cut.magnitude) == static_cast<double>(k - 1));
      CHECK((cut.below == k - 1 && cut.atMost == k));
      CHECK(reads <= 5);
    }
    for (const int step : {1, 2, 3}) {
      search(k, [&](int read) -> const Sample& { return lies[read * step % 4]; });
      CHECK(reads <= 70);
    }
  }
}

TEST_CASE("streamed results equal those pruned in place", "[pruning]") {
  Random random(46);
  const Lengths lengths{2052, 2112};
  std::vector<int32_t> values(product(lengths));
  for (int32_t& value : values) value = static_cast<int32_t>(random.below(2001)) - 1000;
  const NDArray x(values.data(), INT32, lengths);
  for (const auto& [name, iArgs] : {std::pair{"prune_smallest", Lengths{x.lengthOf() / 2}},
                                    {"prune_smallest", {1000, 1}},
                                    {"prune_nm", {2, 4}},
                                    {"prune_nm", {2, 4, 0}}}) {
    const ResultSet streamed = op(name).evaluate({&x}, {}, iArgs);
    NDArray copy = x.to({});
    REQUIRE(op(name).execute({&copy}, {&copy}, {}, iArgs).ok());
    CHECK(std::memcmp(streamed.at(0)->buffer(), copy.buffer(), 4 * values.size()) == 0);
    CHECK(copy.reduceNumber(reduce::CountZero).e<int64_t>(0) > x.lengthOf() / 3);
  }
}

}  // namespace
}  // namespace nd4j::testing
