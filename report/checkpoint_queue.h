// Sharing many checkpoints among this machine's threads. A thread helps with the earliest one that
// has work left, and reads the headers of another only when none has. So a large checkpoint gets
// all the threads, and small or compressed ones are counted side by side.
#pragma once

#include "report/meter.h"

namespace nd4j::report {

/// What is done with a checkpoint, in this order. Each step is given its number.
struct CheckpointSteps {
  using Step = std::function<void(size_t checkpoint)>;

  Step read;   ///< Called once.
  Step admit;  ///< Called for one checkpoint at a time, in the order of their numbers.
  Step count;  ///< Called by one thread or several. It returns when it can start no more work.
  Step close;  ///< Called once, after every call of `count` has returned.
};

/// Uses as many threads as reading `bytes` is worth.
void runCheckpoints(size_t checkpoints, const CheckpointSteps& steps, double bytes, Meter& meter);

}  // namespace nd4j::report
