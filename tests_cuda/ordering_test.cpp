// Arrays on several streams, and arrays that outlive their stream, thread or capture.
#include <thread>

#include "tests_cuda/own_stream.h"

namespace nd4j::testing {
namespace {

struct Call {
  const char* name;
  size_t inputs;
  Dims iArgs = {};
};

const Call kCalls[] = {
    {"where_fixed", 1, {700}}, {"boolean_mask", 2}, {"select", 3}, {"count_nonzero", 1, {0}}};

/// An array of bytes that are 0 now, and 1 once the stream has caught up.
NDArray filledLate(const OwnStream& stream) {
  const NDArray x(Shape{UINT8, {20, 30}}, stream.device());
  stream.finish();
  stream.delay();
  stream.fill(x, 1);
  return x;
}

TEST_CASE("a call runs after the work on each array's stream, and before what follows there") {
  NDArray ones(Shape{UINT8, {20, 30}});
  ones.assign(1);
  for (const Call& call : kCalls) {
    for (const int64_t step : {1, 2}) {
      CAPTURE(call.name, step);
      const ResultSet expected =
          op(call.name).evaluate(std::vector<const NDArray*>(call.inputs, &ones), {}, call.iArgs);
      const OwnStream streams[5];
      List<NDArray> arrays;
      ops::DeclarableOp::Inputs inputs;
      for (size_t n = 0; n < call.inputs; ++n) {
        inputs.push_back(&arrays.emplace_back(filledLate(streams[n])));
      }
      ops::DeclarableOp::Outputs outputs;
      for (size_t n = 0; n < expected.size(); ++n) {
        const NDArray& wanted = *expected.at(n);
        const NDArray room(Shape{wanted.dataType(), {wanted.lengthOf(), step}},
                           streams[3 + n].device());
        streams[3 + n].delay();
        streams[3 + n].fill(room, 0xee);
        outputs.push_back(&arrays.emplace_back(room({0, 0, 0, 1}).reshape('c', wanted.lengths())));
      }

      REQUIRE(op(call.name).execute(inputs, outputs, {}, call.iArgs).message().empty());
      for (size_t n = call.inputs; n-- > 1;) {
        streams[n].fill(*inputs[n], 0);
        streams[n].finish();
      }
      for (size_t n = 0; n < outputs.size(); ++n) checkSame(*outputs[n], *expected.at(n));
    }
  }
}

TEST_CASE("a copy between two streams is ordered on both") {
  const OwnStream from;
  const OwnStream to;
  NDArray assigned(Shape{UINT8, {20, 30}}, to.device());
  const NDArray x = filledLate(from);
  to.delay();
  const NDArray copy = x.to(to.device());
  assigned.assign(x);
  from.fill(x, 0);
  from.finish();
  CHECK(copy.device().stream == to.device().stream);
  CHECK(bytesOf(copy) == Bytes(600, 1));
  CHECK(bytesOf(assigned) == Bytes(600, 1));
}

TEST_CASE("a graph may read an array of another stream, but only a captured call may join it") {
  const OwnStream stream;
  const OwnStream other;
  NDArray x(Shape{UINT8, {100}}, stream.device());
  const NDArray before(Shape{UINT8, {100}}, other.device());
  other.fill(before, 7);
  other.finish();

  const auto replay = stream.capture([&] {
    stream.fill(x, 1);
    const ResultSet refused = op("select").evaluate({&before, &x, &x});
    CHECK(refused.status() == NDOPS_KERNEL_FAILURE);
    CHECK(refused.message().find("first input") != std::string::npos);
    CHECK(op("select").execute({&x, &before, &x}, {&x}).message().empty());
  });
  replay();
  CHECK(x.e<int>(99) == 7);
}

TEST_CASE("an array that is made in a capture lasts as long as it or the graph is kept") {
  const OwnStream stream;
  const NDArray x(Shape{BOOL, {40, 25}}, stream.device());
  NDArray total = x;
  auto replay = stream.capture([&] {
    const NDArray columns = *op("count_nonzero").evaluate({&x}, {}, {0}).at(0);
    total = columns.reduceNumber(reduce::CountNonZero);
  });
  for (const int byte : {1, 0, 1}) {
    stream.fill(x, byte);
    replay();
    CHECK(total.e<int>(0) == 25 * byte);
  }
  replay = nullptr;
  CHECK(total.e<int>(0) == 25);
}

TEST_CASE("an array may be dropped after its stream is destroyed, or while it is captured") {
  std::optional<NDArray> orphan;
  {
    const OwnStream stream;
    orphan = filledLate(stream);
  }
  orphan.reset();

  for (const bool blocking : {false, true}) {
    const OwnStream stream(blocking);
    const NDArray x(Shape{BOOL, {100}}, stream.device());
    std::vector<NDArray> garbage{filledLate(stream), NDArray(x.shapeInfo(), subject().device)};
    const auto replay = stream.capture([&] {
      garbage.clear();
      stream.fill(x, 1);
    });
    replay();
    CHECK(x.e<bool>(99));
  }
}

TEST_CASE("an array on a thread's own stream may be dropped by another thread") {
  Device device = subject().device;
  device.stream = cudaStreamPerThread;
  const Shape shape{UINT8, {subject().largest}};
  NDArray x(shape, device);
  REQUIRE(x.e<int>(0) == 0);
  const NDArray total = x.reduceNumber(reduce::CountNonZero);
  std::thread([&] {
    x = NDArray(Shape{UINT8, {}});
    // If the memory had been freed on this thread's stream, this could now overwrite it.
    NDArray other(shape, device);
    other.assign(1);
    static_cast<void>(other.e<int>(0));
  }).join();
  CHECK(total.e<int64_t>(0) == 0);
}

}  // namespace
}  // namespace nd4j::testing
