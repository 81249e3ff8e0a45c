#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_matmul)

#include "ops/families/product.h"

namespace nd4j::ops {

static Factor factor(const Context& block, size_t n) {
  return {n == 0 ? "a" : "b", *INPUT_VARIABLE(n), block.numB() > n && B_ARG(n)};
}

CUSTOM_OP_IMPL(matmul, 2, 1, false, 0, 0) {
  multiply(factor(block, 0), factor(block, 1), nullptr, *OUTPUT_VARIABLE(0));
  return Status::OK();
}

DECLARE_SHAPE_FN(matmul) { return SHAPELIST(productShape(factor(block, 0), factor(block, 1))); }

DECLARE_TYPES(matmul) {
  getOpDescriptor()->setAllowedInputTypes({FLOAT32, DOUBLE})->setSameMode(true);
}

DECLARE_DESCRIPTION(matmul) {
  getOpDescriptor()
      ->setDescription(
          "The product of two float32 or two float64 matrices, by OpenBLAS, on the CPU only. All "
          "zeros if the inner length is 0. No length may pass 2^31 - 1.")
      ->addForm({.inputs = {"a", "b"}, .b = {"transpose_a", "transpose_b"}})
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
