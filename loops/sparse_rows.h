// The kernel that indexes a matrix's nonzeros as compressed sparse rows.
#pragma once

#include "loops/masking.h"

namespace nd4j {

class SparseRows {
 public:
  /// `mask` is that of a matrix of these lengths. Writes the column of each set bit to `columns`,
  /// which may be empty, and to `offsets` how many lie ahead of each row and of the end.
  virtual void indexRows(const Mask& mask, const Dims& lengths, const NDArray& columns,
                         const NDArray& offsets) const = 0;

 protected:
  ~SparseRows() = default;
};

}  // namespace nd4j
