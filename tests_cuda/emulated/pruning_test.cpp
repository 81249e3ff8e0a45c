// What only the emulator can show of the ranking and sparse ops: their launches, and their refusal
// of a capture.
#include "tests_cuda/emulator/machine.h"
#include "tests_cuda/twin.h"

namespace nd4j::testing {
namespace {

using emulator::usage;

int64_t launchesOf(const char* name, const Twin& x, const Dims& iArgs) {
  const int64_t before = usage().launches;
  REQUIRE(op(name).evaluate({&x.device}, {}, iArgs).status() == NDOPS_OK);
  return usage().launches - before;
}

TEST_CASE("a search takes two launches for each 11 bits of a key") {
  CHECK(launchesOf("kth_magnitude", twinOf(INT8, {{50000}}), {7}) == 2);
  CHECK(launchesOf("kth_magnitude", twinOf(BFLOAT16, {{50000}}), {7}) == 4);
  CHECK(launchesOf("kth_magnitude", twinOf(FLOAT32, {{50000}}), {7}) == 6);
}

TEST_CASE("rows, groups and small arrays are pruned in one launch, and few long lines are shared") {
  const Twin x = twinOf(FLOAT32, {{100, 500}});
  CHECK(launchesOf("prune_smallest", x, {7, 1}) == 1);
  CHECK(launchesOf("prune_smallest", twinOf(FLOAT32, {{20, 600}}), {7, 1}) == 1);
  CHECK(launchesOf("prune_nm", x, {2, 4}) == 1);
  CHECK(launchesOf("prune_smallest", twinOf(FLOAT32, {{5000}}), {7}) == 1);
  CHECK(launchesOf("prune_smallest", x, {7}) == 8);
  CHECK(launchesOf("prune_smallest", twinOf(FLOAT32, {{2, 25000}}), {7, 1}) == 8);
}

TEST_CASE("to_csr is refused during a capture before it queues anything") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  {
    const Twin x = twinOf(FLOAT32, {{10, 10}}, withDensity(0.5), {Device::CUDA, 0, stream});
    const int64_t before = usage().launches;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    const ResultSet refused = op("to_csr").evaluate({&x.device});
    cudaGraph_t graph = nullptr;
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
    CHECK(refused.message().find("graph capture") != std::string::npos);
    CHECK(usage().launches == before);
  }
  REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
}

}  // namespace
}  // namespace nd4j::testing
