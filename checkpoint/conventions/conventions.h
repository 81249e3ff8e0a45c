// The ways in which pruning and quantising tools save weights that mislead a plain count.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// Joins each weight with its mask, bitmask or scales, or skips it; and counts tied weights once.
/// Give it all the shards of a checkpoint at once: they may part a pair.
void applyConventions(Contents& contents);

}  // namespace nd4j::checkpoint
