// What a device refuses.
#include "tests_cuda/twin.h"

namespace nd4j::testing {
namespace {

TEST_CASE("an op that has no CUDA kernel refuses device arrays, even empty ones") {
  const NDArray x(Shape{FLOAT32, {GENERATE(4, 0), 4}}, bench().device);
  const NDArray square(Shape{FLOAT32, {4, 4}}, bench().device);
  const auto checkRefused = [](const char* name, const List<const NDArray*>& inputs,
                               const List<int64_t>& iArgs = {}) {
    const ResultSet refused = op(name).evaluate(inputs, {}, iArgs);
    CHECK(refused.status() == NDOPS_BAD_INPUT);
    CHECK(refused.message() ==
          std::string(name) +
              ": the inputs are on cuda:0, which has no kernel for this op; copy them to the CPU");
  };
  checkRefused("matmul", {&x, &square});
  checkRefused("sparsity_profile", {&x});
  checkRefused("kth_magnitude", {&x, &square}, {1});
  checkRefused("prune_smallest", {&x}, {0});
  checkRefused("prune_nm", {&x}, {2, 4});
  checkRefused("to_csr", {&x});
  checkRefused("count_overlap", {&x, &x});
}

}  // namespace
}  // namespace nd4j::testing
