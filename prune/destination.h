// Where a pruned model may be written. Nothing of the user's may be lost, even with --force.
#pragma once

#include "prune/plan.h"

namespace nd4j::prune {

/// Refuses a target whose name does not suit the input. If it exists and is not an empty folder, it
/// also takes `force`, and must be an earlier result.
void checkDestination(const Plan& plan, const std::shared_ptr<Storage>& storage,
                      const std::string& target, bool force);

}  // namespace nd4j::prune
