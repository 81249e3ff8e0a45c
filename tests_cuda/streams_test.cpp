// Streams, graphs and devices, as a caller with a CUDA runtime of its own sees them.
#include <future>

#include "tests_cuda/own_stream.h"

namespace nd4j::testing {
namespace {

TEST_CASE("the C interface takes and gives device tensors, in the order of the caller's stream") {
  const OwnStream stream;
  const NDArray x(Shape{BOOL, {3, 20000}}, stream.device());
  stream.delay();
  stream.fill(x, 1);

  const DLTensor in = x.toDLPack();
  ndops_args args{};
  args.stream = stream.device().stream;
  DLManagedTensor* out = nullptr;
  size_t outputs = 0;
  REQUIRE(ndops_evaluate("Where", &in, 1, &args, &out, 1, &outputs) == NDOPS_OK);
  CHECK(out->dl_tensor.device.device_type == kDLCUDA);
  const NDArray at(out->dl_tensor, args.stream);
  CHECK(at.lengths() == Dims{60000, 2});
  CHECK(at.e<int64_t>(at.lengthOf() - 1) == 19999);
  out->deleter(out);

  stream.fill(x, 0);
  const NDArray share(Shape{FLOAT32, {}}, stream.device());
  const DLTensor into = share.toDLPack();
  REQUIRE(ndops_execute("zero_fraction", &in, 1, &args, &into, 1) == NDOPS_OK);
  CHECK(share.e<float>(0) == 1);
}

TEST_CASE("ops of fixed shape are captured in a graph, which follows later data") {
  struct Call {
    const char* name;
    size_t inputs;
    Dims iArgs;
    std::vector<std::pair<DataType, View>> outputs;
  };
  const Dims shape{40, 1000};
  const Call calls[] = {
      {"zero_fraction", 1, {}, {{DOUBLE, {}}}},
      {"zero_fraction", 1, {0}, {{HALF, {{1000}}}}},
      {"count_nonzero", 1, {1}, {{INT64, {{40}, {2}}}}},
      {"count_nm_violations", 1, {2, 4}, {{INT64, {}}}},
      {"where_fixed", 1, {9000}, {{INT64, {{9000, 2}}}, {INT64, {}}}},
      {"select", 3, {}, {{FLOAT32, {shape}}}},
      {"kth_magnitude", 2, {75000}, {{DOUBLE, {}}}},
      {"prune_smallest", 1, {30000}, {{FLOAT32, {shape}}}},
      {"prune_smallest", 2, {700, 1}, {{FLOAT32, {shape}}}},
      {"prune_nm", 1, {2, 4}, {{FLOAT32, {shape}}}},
      {"count_overlap", 2, {}, {{INT64, {{2, 2}}}}},
      {"sparsity_profile",
       1,
       {},
       {{INT64, {}}, {BOOL, {{40}}}, {BOOL, {{1000}}}, {INT64, {}}, {INT64, {{1, 1}}}}},
  };
  const OwnStream stream;
  for (const Call& call : calls) {
    CAPTURE(call.name);
    Twin x = twinOf(FLOAT32, {shape}, withDensity(0), stream.device());
    std::vector<Twin> outputs;
    outputs.reserve(call.outputs.size());
    for (const auto& [type, view] : call.outputs) {
      outputs.push_back(twinOf(type, view, withDensity(1), stream.device()));
    }
    const auto execute = [&](NDArray Twin::* side) {
      ops::DeclarableOp::Outputs into;
      for (Twin& output : outputs) into.push_back(&(output.*side));
      const std::vector<const NDArray*> inputs(call.inputs, &(x.*side));
      const Status result = op(call.name).execute(inputs, into, {}, call.iArgs);
      INFO(result.message());
      CHECK(result.status() == NDOPS_OK);
    };
    const auto replay = stream.capture([&] { execute(&Twin::device); });

    for (const double density : {0.7, 0.1}) {
      const Twin fresh = twinOf(FLOAT32, {shape}, withDensity(density), stream.device());
      x.host = fresh.host;
      REQUIRE(cudaMemcpyAsync(x.device.buffer(), fresh.device.buffer(), 4 * x.host.lengthOf(),
                              cudaMemcpyDeviceToDevice,
                              static_cast<cudaStream_t>(stream.device().stream)) == cudaSuccess);
      replay();
      execute(&Twin::host);
      for (const Twin& output : outputs) checkSame(output.device, output.host);
    }
  }
}

TEST_CASE("a call that must wait is refused during a capture, and leaves nothing in the graph") {
  const OwnStream stream;
  NDArray x(Shape{BOOL, {100}}, stream.device());
  const NDArray strided = x({0, 100, 2}, true, true);
  size_t nodes = 0;
  const auto replay = stream.capture(
      [&] {
        for (const ResultSet& refused : {op("Where").evaluate({&x}), op("where_np").evaluate({&x}),
                                         op("boolean_mask").evaluate({&x, &x})}) {
          CHECK(refused.status() == NDOPS_KERNEL_FAILURE);
          CHECK(refused.message().find("graph capture") != std::string::npos);
        }
        CHECK_THROWS_AS(x.e<bool>(0), Error);
        CHECK_THROWS_AS(x.p(0, true), Error);
        CHECK_THROWS_AS(strided.to({}), Error);
        stream.fill(x, 1);
      },
      &nodes);
  CHECK(nodes == 1);
  replay();
  CHECK(x.reduceNumber(reduce::CountNonZero).e<int>(0) == 100);
}

TEST_CASE("work on one stream leaves the capture of another alone") {
  const OwnStream captured;
  const OwnStream other;
  const NDArray x(Shape{BOOL, {100}}, captured.device());
  const auto replay = captured.capture([&] {
    captured.fill(x, 1);
    checkAgrees("Where", {twinOf(BOOL, {{100}}, withDensity(0.5), other.device())});
  });
  replay();
  CHECK(x.e<bool>(99));
}

TEST_CASE("threads work at once, each on its own stream") {
  const OwnStream streams[4];
  std::vector<Twin> inputs;
  for (const OwnStream& stream : streams) {
    inputs.push_back(twinOf(HALF, {{3, 7000}}, withDensity(0.1), stream.device()));
  }
  std::vector<std::future<NDArray>> results;
  results.reserve(inputs.size());
  for (const Twin& x : inputs) {
    results.push_back(std::async(std::launch::async,
                                 [&x] { return op("Where").evaluate({&x.device}).at(0)->to({}); }));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    checkSame(results[i].get(), *op("Where").evaluate({&inputs[i].host}).at(0));
  }
}

TEST_CASE("the caller's current device is put back, and inputs must share a device") {
  for (const Device& device : devices()) {
    const Twin x = twinOf(BOOL, {{50}}, withDensity(0.5), device);
    checkAgrees("Where", {x});
    int current = -1;
    REQUIRE(cudaGetDevice(&current) == cudaSuccess);
    CHECK(current == 0);

    const NDArray elsewhere = x.device.to(device.id == 0 ? Device{} : subject().device);
    checkSame(elsewhere, x.host);
    const ResultSet refused = op("boolean_mask").evaluate({&x.device, &elsewhere});
    CHECK(refused.status() == NDOPS_BAD_INPUT);
    CHECK(refused.message().find("cuda:" + std::to_string(device.id)) != std::string::npos);
  }
}

TEST_CASE("an output too large for the device is refused, and the device still works") {
  const Twin one = twinOf(DOUBLE, {{1}});
  const NDArray vast(one.device.buffer(), DOUBLE, {int64_t{1} << 40}, {0}, one.device.device());
  const ResultSet refused = op("select").evaluate({&vast, &vast, &vast});
  CHECK(refused.status() == NDOPS_OUT_OF_MEMORY);
  CHECK(refused.message().find("device memory") != std::string::npos);
  checkAgrees("Where", {one});
}

}  // namespace
}  // namespace nd4j::testing
