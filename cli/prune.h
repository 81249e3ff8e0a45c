// `ndops prune`.
#pragma once

#include "report/settings.h"

namespace nd4j::cli {

struct PruneOptions {
  std::string input;
  std::string output;
  report::Settings settings;
};

void runPrune(const PruneOptions& options);

}  // namespace nd4j::cli
