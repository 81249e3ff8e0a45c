// The sparsity_profile op against a plain loop.
#include <ndops/op.h>

#include "tests_cpu/report/pattern.h"
#include "tests_cpu/support/catch.h"

namespace nd4j::testing {
namespace {

const ops::DeclarableOp& profileOp() {
  return ops::OpRegistrator::getInstance()->requireOperation("sparsity_profile");
}

void checkOp(const Lengths& shape, Random& random) {
  const auto type =
      static_cast<DataType>(pick(random, {BOOL, BFLOAT16, FLOAT32, INT64, COMPLEX128}));
  const int64_t m = pick(random, {1, 2, 3, 4, 4, 4, 8, 64});
  const Lengths i = {static_cast<int64_t>(random() % (m + 1)),
                     m,
                     pick(random, {0, 1, 1, 2, -1}),
                     pick(random, {1, 3, 300, 1 << 30}),
                     pick(random, {1, 5, 64, 1 << 30}),
                     pick(random, {0, 2, 1001}),
                     pick(random, {0, 7, 1001})};
  const Pattern pattern(shape, random);
  const NDArray x = randomLayout(shape, type, random);
  pattern.writeTo(x);
  const Lengths strides(x.strides().begin(), x.strides().end());
  CAPTURE(shape, strides, nameOf(type), i);

  const Expected expected(pattern, i);
  const ResultSet out = profileOp().evaluate({&x}, {}, i);
  REQUIRE(out.message().empty());
  REQUIRE(out.at(0)->e<int64_t>(0) == expected.zeros);
  REQUIRE(valuesOf(*out.at(1)) == expected.live[0]);
  REQUIRE(valuesOf(*out.at(2)) == expected.live[1]);
  REQUIRE(out.at(3)->e<int64_t>(0) == expected.violations);
  REQUIRE((out.at(4)->lengths() == Dims(expected.cells)));
  REQUIRE(valuesOf(*out.at(4)) == expected.grid);
}

TEST_CASE("sparsity_profile agrees with a plain loop on any layout") {
  Random random(1);
  for (int round = 0; round < 1500; ++round) {
    Lengths shape(pick(random, {2, 2, 3, 4}));
    for (int64_t& length : shape) {
      length = shape.size() == 2 ? pick(random, {1, 2, 4, 12, 13, 63, 64, 65, 128})
                                 : pick(random, {1, 1, 2, 3, 4, 8, 12});
    }
    checkOp(shape, random);
  }
  for (const Lengths& shape : {Lengths{3, 8200}, {8200, 3}, {4, 2, 4100}, {600, 1000}}) {
    for (int round = 0; round < 3; ++round) checkOp(shape, random);
  }
}

TEST_CASE("sparsity_profile defaults to 2:4 along axis 1 and one cell, and takes a threshold") {
  const NDArray x = NDArrayFactory::create<float>('c', {2, 4}, {1, 2, 3, -0.F, 0, .5F, 0, 0});
  const auto figures = [&](double threshold) {
    const ResultSet out = profileOp().evaluate({&x}, {threshold});
    std::vector<Lengths> all(5);
    for (size_t n = 0; n < 5; ++n) all[n] = valuesOf(*out.at(n));
    return all;
  };
  CHECK(figures(0) == std::vector<Lengths>{{4}, {1, 1}, {1, 1, 1, 0}, {1}, {4}});
  CHECK(figures(1) == std::vector<Lengths>{{6}, {1, 0}, {0, 1, 1, 0}, {0}, {2}});
}

TEST_CASE("sparsity_profile has only zeros to count below rank 2 or with no elements") {
  for (const Lengths& shape : {Lengths{}, {8}, {0}, {3, 0}, {3, 4, 0}}) {
    const NDArray x = NDArrayFactory::create('c', shape, FLOAT32);
    const ResultSet out = profileOp().evaluate({&x}, {}, {2, 4, 0});
    CHECK(out.at(0)->e<int64_t>(0) == x.lengthOf());
    CHECK(valuesOf(*out.at(1)) == Lengths(shape.size() < 2 ? 0 : 3));
    CHECK(out.at(3)->e<int64_t>(0) == -1);
    CHECK(valuesOf(*out.at(4)) == Lengths(shape.size() == 3));
  }
}

TEST_CASE("sparsity_profile refuses wrong arguments, and takes the largest") {
  const NDArray x = NDArrayFactory::create<int>('c', {2, 2}, {1, 2, 3, 4});
  for (const Lengths& i : {Lengths{5}, {-1}, {0, 0}, {2, 65}, {2, 4, 1, -1}, Lengths(8, 1)}) {
    CHECK(profileOp().evaluate({&x}, {}, i).status() == NDOPS_BAD_ARGUMENTS);
  }
  const Lengths huge = {2, 4, INT64_MIN, INT64_MAX, INT64_MAX, INT64_MAX - 1, INT64_MAX};
  CHECK(valuesOf(*profileOp().evaluate({&x}, {}, huge).at(4)) == Lengths{2, 2});
}

}  // namespace
}  // namespace nd4j::testing
