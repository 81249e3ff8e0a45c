#include "loops/products.h"

#include <cblas.h>

#include <algorithm>

#include "core/module.h"

namespace nd4j {
namespace {

struct Operand {
  CBLAS_TRANSPOSE transpose;
  blasint pitch;
};

Operand operandOf(const NDArray& matrix) {
  const int rowAxis = isRowMajor(matrix, 0) ? 0 : 1;
  const bool oneRow = matrix.lengths()[rowAxis] == 1;
  return {rowAxis == 0 ? CblasNoTrans : CblasTrans,
          static_cast<blasint>(oneRow ? matrix.lengths()[1 - rowAxis] : matrix.strides()[rowAxis])};
}

template <class T, class Gemm>
void multiplyAs(Gemm gemm, const NDArray& a, const NDArray& b, const NDArray* bias,
                const NDArray& out) {
  const auto rows = static_cast<blasint>(out.lengths()[0]);
  const auto columns = static_cast<blasint>(out.lengths()[1]);
  const auto inner = static_cast<blasint>(a.lengths()[1]);
  T* const result = static_cast<T*>(out.buffer());
  if (inner == 0) {
    std::fill_n(result, out.lengthOf(), T{0});
  } else {
    const Operand left = operandOf(a);
    const Operand right = operandOf(b);
    gemm(CblasRowMajor, left.transpose, right.transpose, rows, columns, inner, T{1},
         static_cast<const T*>(a.buffer()), left.pitch, static_cast<const T*>(b.buffer()),
         right.pitch, T{0}, result, columns);
  }
  if (bias == nullptr) return;
  const T* const shift = static_cast<const T*>(bias->buffer());
  for (T* row = result; row != result + out.lengthOf(); row += columns) {
    for (blasint j = 0; j < columns; ++j) {
      const T sum = row[j] + shift[j];
      row[j] = sum <= 0 ? T{0} : sum;  // this way round, NaN stays NaN
    }
  }
}

class OpenBlas final : public Products {
  std::string describeBlas() const override { return openblas_get_config(); }

  void multiply(const NDArray& a, const NDArray& b, const NDArray* bias,
                const NDArray& out) const override {
    if (out.dataType() == FLOAT32) {
      multiplyAs<float>(cblas_sgemm, a, b, bias, out);
    } else {
      multiplyAs<double>(cblas_dgemm, a, b, bias, out);
    }
  }
};

constinit const OpenBlas instance;

}  // namespace
}  // namespace nd4j

NDOPS_MODULE(nd4j::Products, nd4j::instance);
