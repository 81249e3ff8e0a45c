// The ways in which pruning and quantising tools save weights that mislead a plain count.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// On an 8-bit float that is quantised, but is read as it is stored.
constexpr const char* kUnscaledNote =
    "the scales beside it are in no known scheme, so a threshold compares its unscaled values";

/// Joins each weight with its mask, bitmask or scales, or skips it; counts tied weights once; and
/// gives each tensor its role. Give it all the shards of a checkpoint at once: they may part a
/// pair.
void applyConventions(Contents& contents);

}  // namespace nd4j::checkpoint
