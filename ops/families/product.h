// What the matrix products share.
#pragma once

#include <ndops/declare.h>

namespace nd4j::ops {

/// An input of a product, transposed or not.
struct Factor {
  const char* name;
  const NDArray& matrix;
  bool transposed = false;

  int64_t rows() const { return matrix.lengths()[transposed ? 1 : 0]; }
  int64_t columns() const { return matrix.lengths()[transposed ? 0 : 1]; }
};

Shape productShape(const Factor& left, const Factor& right);

/// `out = left * right`, or with a bias `out = max(0, left * right + bias)`.
void multiply(const Factor& left, const Factor& right, const NDArray* bias, const NDArray& out);

}  // namespace nd4j::ops
