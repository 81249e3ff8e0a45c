// What the ops that rank by magnitude share.
#pragma once

#include <ndops/declare.h>

#include <string_view>

#include "loops/pruning.h"

namespace nd4j::ops {

/// Refuses an array whose type cannot be ranked.
[[noreturn]] void refuseRanking(const NDArray& array, std::string_view name);

/// Checks the inputs `x` and, if there is one, `score`, and gives the shape of the pruned `x`.
Shape prunedShape(const Context& block);

/// The arrays of a call that prunes.
PruningArrays pruningArraysOf(const Context& block);

/// The score is read again after some of the output is written, so the output may not be it.
void allowOnlyXInPlace(OpDescriptor* descriptor);

}  // namespace nd4j::ops
