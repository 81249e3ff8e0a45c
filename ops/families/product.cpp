#include "ops/families/product.h"

#include <optional>

#include "core/refuse.h"
#include "loops/products.h"

namespace nd4j::ops {
namespace {

void check(const Factor& factor) {
  const NDArray& matrix = factor.matrix;
  if (matrix.rankOf() != 2) {
    refuse(NDOPS_BAD_RANK, factor.name, " has shape ", matrix.lengths(), "; it must have rank 2");
  }
  if (std::max(factor.rows(), factor.columns()) > kLongestProductAxis) {
    refuse(NDOPS_BAD_SHAPE, factor.name, " has shape ", matrix.lengths(),
           "; BLAS takes lengths of at most ", kLongestProductAxis);
  }
}

std::string describe(const Factor& factor) {
  return text(factor.name, factor.transposed ? ", transposed," : "", " has shape ",
              Dims{factor.rows(), factor.columns()});
}

/// A view if BLAS can read one, else a copy.
NDArray readable(const Factor& factor) {
  const NDArray& matrix = factor.matrix;
  Dims strides = matrix.strides();
  if (factor.transposed) std::swap(strides[0], strides[1]);
  NDArray view(matrix.buffer(), matrix.dataType(), {factor.rows(), factor.columns()}, strides,
               matrix.device());
  return isRowMajor(view, 0) || isRowMajor(view, 1) ? view : view.to(view.device());
}

}  // namespace

Shape productShape(const Factor& left, const Factor& right) {
  check(left);
  check(right);
  if (left.columns() != right.rows()) {
    refuse(NDOPS_BAD_SHAPE, describe(left), " but ", describe(right), "; the inner lengths, ",
           left.columns(), " and ", right.rows(), ", must be equal");
  }
  return {left.matrix.dataType(), {left.rows(), right.columns()}};
}

void multiply(const Factor& left, const Factor& right, const NDArray* bias, const NDArray& out) {
  const auto& products = kernelsOf<Products>(out.device());
  if (out.isEmpty()) return;
  std::optional<NDArray> denseBias;
  if (bias) denseBias = bias->to(bias->device());
  products.multiply(readable(left), readable(right), denseBias ? &*denseBias : nullptr, out);
}

}  // namespace nd4j::ops
