#include "report/meter.h"

#include <algorithm>

#include "core/text.h"
#include "report/threads.h"

namespace nd4j::report {

void Meter::advance(uint64_t bytes) {
  if (progress_) {
    done_ += bytes;
    if (std::this_thread::get_id() == caller_ && !isStopped_ && Clock::now() >= nextCall_) {
      nextCall_ = Clock::now() + kProgressInterval;
      const uint64_t total = total_;
      if (!progress_(std::min<uint64_t>(done_, total), total)) stop();
    }
  }
  if (isStopped_) throw Error(NDOPS_CANCELLED, text(work_, " was cancelled"));
}

Advance Meter::scaled(double decodedBytes, uint64_t fileBytes) {
  if (decodedBytes == 0) done_ += fileBytes;
  const double ratio = static_cast<double>(fileBytes) / std::max(decodedBytes, 1.0);
  return [this, ratio](uint64_t some) {
    advance(static_cast<uint64_t>(ratio * static_cast<double>(some)));
  };
}

void Meter::finish() {
  nextCall_ = {};
  advance(total_);
}

}  // namespace nd4j::report
