// This machine's files.
#pragma once

#include <memory>

#include "checkpoint/storage.h"

namespace nd4j::checkpoint {

/// Any thread may use it. It has at most four files open for each of the `threads` that will, and
/// at most a quarter of the process's limit. Files are read, never mapped, so one that shrinks is a
/// Refusal and not a signal. `poll` is called ahead of each access, and may throw.
std::shared_ptr<Storage> localStorage(size_t threads = 1, std::function<void()> poll = [] {});

}  // namespace nd4j::checkpoint
