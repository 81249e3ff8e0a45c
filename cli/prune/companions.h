// The files that go with a model, such as its config and its tokenizer.
#pragma once

#include "cli/prune/plan.h"

namespace nd4j::cli {

/// Adds to the plan of a folder the files in and below it that are not in the plan yet. It leaves
/// out hidden ones, and the `copies`: the other saves of the model, which a loader might prefer to
/// the pruned one.
void addCompanions(Plan& plan, const std::shared_ptr<checkpoint::Storage>& storage,
                   const std::vector<checkpoint::File>& copies);

}  // namespace nd4j::cli
