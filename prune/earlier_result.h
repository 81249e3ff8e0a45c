// Whether --force may replace a model.
#pragma once

#include "prune/plan.h"

namespace nd4j::prune {

/// Why the file or folder at `target` is no earlier result of pruning the plan's input, or another
/// state of that model; or empty if it is one.
std::string whyNoEarlierResult(const Plan& plan, const std::shared_ptr<Storage>& storage,
                               const std::string& target);

}  // namespace nd4j::prune
