// Deciding which threads a test's next calls run on.
#pragma once

#include <ndops.h>
#include <ndops/threads.h>

namespace nd4j::testing {

/// A brief call that found the threads asleep would run on one.
inline void wakeThreads() {
  samediff::Threads::parallel_tad([](auto... /*range*/) {}, 0, 2);
}

struct OnOneThread {
  OnOneThread() { ndops_set_threads(1); }
  ~OnOneThread() { ndops_set_threads(0); }
};

}  // namespace nd4j::testing
