// This machine's files.
#pragma once

#include <memory>

#include "checkpoint/storage.h"

namespace nd4j::checkpoint {

/// Any thread may use it. Only a few files are open at a time. They are read, never mapped, so one
/// that shrinks is a Refusal and not a signal. `poll` is called ahead of each access, and may
/// throw.
std::shared_ptr<Storage> localStorage(std::function<void()> poll = [] {});

}  // namespace nd4j::checkpoint
