// A progress bar on standard error, drawn only on a terminal and only once the work proves long.
#pragma once

#include <chrono>
#include <cstdint>

namespace nd4j::cli {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  /// Erases the bar.
  ~ProgressBar();

  void show(uint64_t doneBytes, uint64_t totalBytes);

 private:
  using Clock = std::chrono::steady_clock;

  const bool isShown_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point nextDraw_ = start_ + std::chrono::milliseconds(300);
  bool isDrawn_ = false;
};

}  // namespace nd4j::cli
