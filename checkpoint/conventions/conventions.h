// The ways in which pruning and quantising tools save weights that mislead a plain count.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// Joins X_orig with X_mask and X.compressed with its bitmask, skips packed integers, and notes a
/// mask that was not saved. Then gives each tensor its role. Give it all the shards of a checkpoint
/// at once: they may part a pair.
void applyConventions(Contents& contents);

}  // namespace nd4j::checkpoint
