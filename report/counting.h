// Counting a checkpoint's tensors on this machine's threads.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "report/bands.h"

namespace nd4j::report {

/// Tells the caller how far the work is, on the caller's own thread, and stops all threads when it
/// has had enough.
class Meter {
 public:
  explicit Meter(const Report::Progress& progress) : progress_(progress) {}

  void expect(uint64_t bytes) { total_ += bytes; }
  /// Any thread may call it. It throws once the work has been stopped.
  void advance(uint64_t bytes);
  void stop() { isStopped_ = true; }
  /// The last call, which says that all is done.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  const Report::Progress& progress_;
  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point nextCall_;
  uint64_t total_ = 0;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<bool> isStopped_ = false;
};

/// A row for each tensor that could be read; for the others, `contents` gets a refusal. The meter
/// advances by `fileBytes` in all.
std::vector<Row> countAll(checkpoint::Contents& contents, const Settings& settings, Grain grain,
                          Meter& meter, uint64_t fileBytes);

}  // namespace nd4j::report
