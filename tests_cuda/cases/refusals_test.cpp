// What a device refuses.
#include "tests_cuda/twin.h"

namespace nd4j::testing {
namespace {

TEST_CASE("an op that has no CUDA kernel refuses device arrays, even empty ones") {
  const NDArray x(Shape{FLOAT32, {GENERATE(4, 0), 4}}, subject().device);
  const NDArray square(Shape{FLOAT32, {4, 4}}, subject().device);
  const ResultSet refused = op("matmul").evaluate({&x, &square});
  CHECK(refused.status() == NDOPS_BAD_INPUT);
  CHECK(refused.message() ==
        "matmul: the inputs are on cuda:0, which has no kernel for this op; copy them to the CPU");
}

}  // namespace
}  // namespace nd4j::testing
