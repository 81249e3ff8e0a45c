// The sparse matrices that scipy.sparse.save_npz writes.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// If the members of an archive whose `format` member says `layout` are a sparse matrix, replaces
/// them with one tensor called `name`, or with the reason why it cannot be counted.
void joinSparseMatrix(Contents& contents, const std::string& layout, const std::string& name);

}  // namespace nd4j::checkpoint
