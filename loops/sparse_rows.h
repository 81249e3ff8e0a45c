// The kernel that turns a matrix into compressed sparse rows.
#pragma once

#include "loops/masking.h"

namespace nd4j {

/// Compressed sparse rows. The values and their columns may be empty.
struct Csr {
  const NDArray& values;
  const NDArray& columns;
  const NDArray& offsets;
};

class SparseRows {
 public:
  /// Writes the elements of the matrix `x` whose bit is set in `mask`, which was packed from it.
  virtual void compressRows(const NDArray& x, const Mask& mask, const Csr& out) const = 0;

 protected:
  ~SparseRows() = default;
};

}  // namespace nd4j
