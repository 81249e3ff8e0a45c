#include "report/meter.h"

#include <algorithm>

#include "report/threads.h"

namespace nd4j::report {

void Meter::advance(uint64_t bytes) {
  if (progress_) {
    done_ += bytes;
    if (std::this_thread::get_id() == caller_ && !isStopped_ && Clock::now() >= nextCall_) {
      nextCall_ = Clock::now() + kProgressInterval;
      if (!progress_(std::min<uint64_t>(done_, total_), total_)) stop();
    }
  }
  if (isStopped_) throw Error(NDOPS_CANCELLED, "the report was cancelled");
}

void Meter::finish() {
  nextCall_ = {};
  advance(total_);
}

}  // namespace nd4j::report
