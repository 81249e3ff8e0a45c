// Where a pruned model may be written.
#pragma once

#include <filesystem>

#include "cli/prune/plan.h"

namespace nd4j::cli {

/// The path that `named` leads to, without links. Refuses one that is the input or holds it; one
/// that is there already, unless it is an empty folder or `force` is given; and one of the wrong
/// kind.
std::filesystem::path checkDestination(const Plan& plan, const std::string& named, bool force);

}  // namespace nd4j::cli
