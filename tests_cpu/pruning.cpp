// What only the CPU's pruning has: a search that starts from a sample, and streamed stores.
#include <vector>

#include "tests_cpu/cases/check.h"

namespace nd4j::testing {
namespace {

// A sample misleads about once in 2,000 searches.
TEST_CASE("a misleading sample does not change the k-th magnitude", "[pruning]") {
  Random random(47);
  constexpr int64_t kLength = 20'000;
  std::vector<float> values(kLength);
  for (int64_t k = 0; k < kLength; ++k) values[k] = static_cast<float>(k + 1);
  const NDArray x(values.data(), FLOAT32, {kLength});
  const auto& op = ops::OpRegistrator::getInstance()->requireOperation("kth_magnitude");
  int wrong = 0;
  for (int search = 0; search < 10'000; ++search) {
    for (int swap = 0; swap < 500; ++swap)
      std::swap(values[random.below(kLength)], values[random.below(kLength)]);
    const int64_t k = 1 + random.below(kLength);
    wrong += op.evaluate({&x}, {}, {k}).at(0)->e<int64_t>(0) != k;
  }
  CHECK(wrong == 0);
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
