// Each thread of a block is a fiber, which runs until it meets a barrier or a shuffle. A warp runs
// as far ahead of the others as the barriers let it, so a missing one gives a wrong result. Blocks,
// warps and lanes go in an order that NDOPS_EMULATOR_SEED shuffles.
#include "tests_cuda/emulator/grid.h"

#include <cuda_runtime.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#include "tests_cuda/emulator/sectors.h"

dim3 threadIdx, blockIdx, gridDim;

namespace nd4j::emulator {
namespace {

using boost::context::fiber;

constexpr unsigned kWarp = 32;
constexpr unsigned kMaxThreads = 1024;
constexpr size_t kStackBytes = 256 << 10;

/// Where a thread has stopped.
struct Stop {
  enum Kind : uint8_t { kShuffle, kBarrier, kEnd };

  Kind kind;
  int line;

  bool operator==(const Stop&) const = default;
};

struct Thread {
  fiber other;  // the thread while the scheduler runs, and the scheduler while the thread runs
  Stop stop;
  uint64_t offered;
};

// Never destroyed, since destroying a fiber unwinds it by an exception.
Thread* const threads = new Thread[kMaxThreads];
const std::function<void()>* kernel;
uint64_t exchanged[kWarp];
int64_t allBlocks;

std::minstd_rand& generator() {
  static const char* const seed = std::getenv("NDOPS_EMULATOR_SEED");
  static std::minstd_rand engine(seed != nullptr ? std::atoi(seed) : 1);
  return engine;
}

[[noreturn]] void fault(const char* what, int line) {
  std::fprintf(stderr, "emulator: block %u, line %d: %s\n", blockIdx.x, line, what);
  std::abort();
}

void stopAt(Stop stop) {
  Thread& self = threads[threadIdx.x];
  self.stop = stop;
  self.other = std::move(self.other).resume();
}

fiber runKernelsForever(fiber&& scheduler) {
  threads[threadIdx.x].other = std::move(scheduler);
  for (;;) {
    (*kernel)();
    stopAt({Stop::kEnd, 0});
  }
}

std::vector<unsigned> shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), generator());
  return order;
}

/// Runs a warp to its next barrier, or to its end.
Stop runWarp(unsigned warp) {
  Thread* const lanes = threads + warp * kWarp;
  for (;;) {
    const unsigned first = generator()();
    const unsigned step = generator()() | 1;  // odd, so that it reaches every lane
    for (unsigned i = 0; i < kWarp; ++i) {
      const unsigned lane = (first + i * step) % kWarp;
      threadIdx.x = warp * kWarp + lane;
      lanes[lane].other = std::move(lanes[lane].other).resume();
    }
    if (countingSectors) settleWarp();
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      if (lanes[lane].stop != lanes[0].stop) {
        fault("only part of a warp came here", std::max(lanes[lane].stop.line, lanes[0].stop.line));
      }
      exchanged[lane] = lanes[lane].offered;
    }
    if (lanes[0].stop.kind != Stop::kShuffle) return lanes[0].stop;
  }
}

void runBlock(unsigned warps) {
  for (Stop stop{Stop::kBarrier, 0}; stop.kind != Stop::kEnd;) {
    const std::vector<unsigned> order = shuffled(warps);
    stop = runWarp(order[0]);
    for (unsigned i = 1; i < warps; ++i) {
      const Stop other = runWarp(order[i]);
      if (other != stop) fault("only part of a block came here", std::max(other.line, stop.line));
    }
  }
}

}  // namespace

uint64_t shuffle(unsigned mask, uint64_t value, unsigned source, int line) {
  if (mask != 0xffffffff) fault("a shuffle must name the whole warp", line);
  threads[threadIdx.x].offered = value;
  stopAt({Stop::kShuffle, line});
  return exchanged[source];
}

int64_t blocksRun() { return allBlocks; }

void runGrid(unsigned blocks, unsigned count, const std::function<void()>& thread) {
  if (count % kWarp != 0 || count > kMaxThreads) fault("a block must be 1 to 32 whole warps", 0);
  for (unsigned t = 0; t < count; ++t) {
    if (threads[t].other) continue;
    threads[t].other =
        fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes),
              runKernelsForever);
  }
  kernel = &thread;
  gridDim.x = blocks;
  allBlocks += blocks;
  for (const unsigned block : shuffled(blocks)) {
    blockIdx.x = block;
    runBlock(count / kWarp);
  }
}

}  // namespace nd4j::emulator

// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __syncthreads(int line) { nd4j::emulator::stopAt({nd4j::emulator::Stop::kBarrier, line}); }
