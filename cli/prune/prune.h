// `ndops prune`.
#pragma once

#include "cli/prune/options.h"

namespace nd4j::cli {

void runPrune(const PruneOptions& options);

}  // namespace nd4j::cli
