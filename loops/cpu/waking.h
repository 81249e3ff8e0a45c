// When to wake the threads. They fall asleep soon after a call, and on a virtual machine waking
// them can hold the caller up for 100 to 300 microseconds, which is longer than many calls take.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace nd4j::cpu {

/// One for the process. Callers on several threads may race, which can only cost a little time.
class Waking {
 public:
  using Clock = std::chrono::steady_clock;

  /// Whether work that starts now should use the threads however short it is: they are still
  /// awake, or calls have been following each other for so long that more are likely.
  bool isDue(Clock::time_point now) {
    if (now - lastFinish_.load() > kLongestPause) due_ = now + kLongRun;
    return now >= due_.load();
  }

  /// Whether the rest of some work is worth it, if its first `done` tasks took `spent`.
  static bool paysOff(Clock::duration spent, int64_t done, int64_t left) {
    return spent * left > kShortestShared * done;
  }

  void noteFinish(Clock::time_point now, bool wasShared) {
    lastFinish_ = now;
    if (wasShared) due_ = now;
  }

 private:
  static constexpr std::chrono::microseconds kLongestPause{300};
  static constexpr std::chrono::microseconds kShortestShared{300};
  static constexpr std::chrono::microseconds kLongRun{2000};

  std::atomic<Clock::time_point> lastFinish_;
  std::atomic<Clock::time_point> due_;
};

}  // namespace nd4j::cpu
