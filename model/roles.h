// What each tensor is for, and which axis its inputs run along. Nothing else decides either.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::model {

/// Sets the role of every tensor, skipped or not, and the input axis of those that are read. Give
/// it a whole checkpoint, as each tensor is judged beside the others.
void assignRoles(checkpoint::Contents& contents);

}  // namespace nd4j::model
