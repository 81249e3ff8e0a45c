// The files that go with a model, such as its config and its tokenizer.
#pragma once

#include "prune/plan.h"

namespace nd4j::prune {

/// Adds to the plan of a folder what is in and below it, and is not in the plan yet. It leaves out
/// hidden folders, and the files whose identities are `dropped`.
void addCompanions(Plan& plan, const std::shared_ptr<Storage>& storage,
                   const std::set<std::string>& dropped);

}  // namespace nd4j::prune
