// NumPy's npz format: a zip archive of npy files.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// A tensor for each npy member; or, if they make up a SciPy sparse matrix, one that is named by
/// the file's stem.
Contents readNpz(const SharedSource& source);

}  // namespace nd4j::checkpoint
