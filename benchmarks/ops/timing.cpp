// The native half of the benchmark: a loop around the C interface, which shows what Python adds to
// a call, and the limit, which is plain threads that only read an op's inputs and write its output.
#include <ndops.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/ops/timing.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef NDOPS_TIMING_TYPES
#define NDOPS_TIMING_TYPES
struct alignas(64) Line {
  uint64_t words[8];
};

struct Buffer {
  Line* lines;
  size_t count;
};

/// Which of these is fastest depends on the processor and on the case, so the caller tries each.
struct Manner {
  size_t streams;     ///< How many distant parts of each buffer a thread works on at once.
  size_t linesAhead;  ///< How far ahead it prefetches the inputs. 0 leaves that to the processor.
  bool streaming;     ///< Whether its stores go past the caches.
};

/// The work is cut into steps, each of which moves the same share of every buffer.
struct Traffic {
  std::span<const Buffer> inputs;
  Buffer output;
  Manner manner;
  size_t steps;
};
#endif

HWY_BEFORE_NAMESPACE();
namespace limit::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Gives the OR of what it read, so that the compiler must keep the reads.
uint64_t moveSteps(const Traffic& traffic, size_t begin, size_t end) {
  const hn::CappedTag<uint64_t, 8> d;
  const Manner manner = traffic.manner;
  const double share = 1.0 / static_cast<double>(traffic.steps);
  auto all = hn::Zero(d);
  const auto eachVector = [&](const Buffer buffer, size_t step, size_t ahead, auto visit) HWY_ATTR {
    const double rate = share * static_cast<double>(static_cast<int64_t>(buffer.count));
    const auto at = [&](int64_t s) { return buffer.lines + static_cast<int64_t>(rate * s); };
    for (Line *line = at(step), *last = at(step + 1); line < last; ++line) {
      if (ahead != 0) hwy::Prefetch(line + ahead);
      for (size_t k = 0; k < 8; k += hn::Lanes(d)) visit(line->words + k);
    }
  };
  const auto read = [&](uint64_t* at) HWY_ATTR { all = hn::Or(all, hn::Load(d, at)); };
  const auto store = [&](uint64_t* at) HWY_ATTR { hn::Store(all, d, at); };
  const auto stream = [&](uint64_t* at) HWY_ATTR { hn::Stream(all, d, at); };

  const size_t apart = (end - begin + manner.streams - 1) / manner.streams;
  for (size_t first = begin; first < begin + apart; ++first) {
    for (size_t step = first; step < end; step += apart) {
      for (const Buffer& input : traffic.inputs) eachVector(input, step, manner.linesAhead, read);
      if (manner.streaming) {
        eachVector(traffic.output, step, 0, stream);
      } else {
        eachVector(traffic.output, step, manner.linesAhead, store);
      }
    }
  }
  hwy::FlushStream();
  return hn::GetLane(hn::MaxOfLanes(d, all));
}

}  // namespace limit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace limit {
HWY_EXPORT(moveSteps);

extern "C" NDOPS_API uint64_t move_plainly(const Buffer* inputs, size_t count, const Buffer* output,
                                           const Manner* manner) {
  Traffic traffic{{inputs, count}, *output, *manner, 0};
  size_t longest = output->count;
  for (const Buffer& input : traffic.inputs) longest = std::max(longest, input.count);
  constexpr size_t kLinesPerStep = 8;  // Longer steps overlap the buffers less, and are slower.
  traffic.steps = longest / kLinesPerStep + 1;

  // Each thread draws several parts, so that one which starts late takes fewer.
  const size_t threads = ndops_threads();
  const size_t parts = 8 * threads;
  std::atomic<size_t> next{0};
  std::atomic<uint64_t> all{0};
  tbb::parallel_for(size_t{0}, threads, [&](size_t /*thread*/) {
    for (size_t part = next++; part < parts; part = next++) {
      all |= HWY_DYNAMIC_DISPATCH(moveSteps)(traffic, traffic.steps * part / parts,
                                             traffic.steps * (part + 1) / parts);
    }
  });
  return all;
}

}  // namespace limit

/// Each call allocates its outputs, and frees them. `evaluate` may be of a second copy of ndops.
extern "C" NDOPS_API int repeat_evaluate(decltype(ndops_evaluate)* evaluate, const char* op,
                                         const DLTensor* in, size_t n_in, const ndops_args* args,
                                         size_t times) {
  std::array<DLManagedTensor*, 8> out{};
  for (; times > 0; --times) {
    size_t count = 0;
    if (const int status = evaluate(op, in, n_in, args, out.data(), out.size(), &count)) {
      return status;
    }
    for (size_t n = 0; n < count; ++n) out[n]->deleter(out[n]);
  }
  return NDOPS_OK;
}
#endif
