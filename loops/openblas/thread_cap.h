// Holds OpenBLAS's own threads to the library's limit.
#pragma once

#include <cblas.h>

#include <mutex>

namespace nd4j::openblas {

/// OpenBLAS has one setting for the whole process. If the host's is above the library's limit, it
/// is lowered until the last of the products that overlap has ended.
class ThreadCap {
 public:
  explicit ThreadCap(int limit) {
    const std::scoped_lock lock(shared.mutex);
    ++shared.holders;
    const int current = openblas_get_num_threads();
    if (current <= limit) return;
    if (current != shared.lowered) shared.hosts = current;
    shared.lowered = limit;
    openblas_set_num_threads(limit);
  }

  ~ThreadCap() {
    const std::scoped_lock lock(shared.mutex);
    if (--shared.holders > 0) return;
    if (openblas_get_num_threads() == shared.lowered) openblas_set_num_threads(shared.hosts);
    shared.lowered = 0;
  }

  ThreadCap(const ThreadCap&) = delete;
  ThreadCap& operator=(const ThreadCap&) = delete;

 private:
  static constinit inline struct {
    std::mutex mutex;
    int holders;
    int hosts;
    int lowered;  ///< 0 while the host's setting holds.
  } shared{};
};

}  // namespace nd4j::openblas
