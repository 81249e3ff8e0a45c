// How much of its caller's stack a call uses.
#include <pthread.h>

#include <algorithm>

#include "tests_cpu/cases/check.h"
#include "tests_cpu/support/threads.h"

namespace nd4j::testing {
namespace {

struct Probe {
  const char* op;
  List<const NDArray*> inputs;
  List<int64_t> i;
  const uint8_t* frame = nullptr;
  bool worked = false;
};

/// Runs the call on a painted stack, and finds the deepest byte that it changed.
int64_t stackOf(Probe probe) {
  constexpr uint8_t kPaint = 0xa5;
  Bytes stack(1 << 20, kPaint);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const auto run = [](void* given) -> void* {
    Probe& own = *static_cast<Probe*>(given);
    own.frame = static_cast<const uint8_t*>(__builtin_frame_address(0));
    wakeThreads();
    own.worked = op(own.op).evaluate(own.inputs, {}, own.i).ok();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, &probe) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  REQUIRE(probe.worked);
  return probe.frame - &*std::ranges::find_if(stack, [](uint8_t byte) { return byte != kPaint; });
}

TEST_CASE("a call uses at most 128 KiB of the stack", "[stack]") {
  Random random(60);
  for (int round = 0; round < 40; ++round) {
    const Sample sample = random.sample(FLOAT32, {131, 3, 2, 160});
    const Sample rowSample = random.sample(BOOL, {131});
    const NDArray x = sample.array();
    Dims strides = x.strides();
    strides.push_back(0);
    const NDArray repeated(x.buffer(), FLOAT32, {131, 3, 2, 160, 2}, strides);
    const NDArray rows = rowSample.array();
    for (const Probe& probe : {Probe{"count_zero", {&x}, {2}},
                               {"count_zero", {&repeated}, {2}},
                               {"count_nm_violations", {&x}, {2, 4}},
                               {"Where", {&x}, {}},
                               {"boolean_mask", {&x, &rows}, {}},
                               {"boolean_mask", {&x, &x}, {}},
                               {"select", {&x, &x, &x}, {}},
                               {"prune_smallest", {&x}, {1000}},
                               {"prune_nm", {&x}, {2, 4}}}) {
      INFO(probe.op << " of " << sample.describe());
      CHECK(stackOf(probe) <= 128 << 10);
    }
  }
}

}  // namespace
}  // namespace nd4j::testing
