#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_relu_layer)

#include "core/refuse.h"
#include "ops/families/product.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(relu_layer, 3, 1, false, 0, 0) {
  multiply({"x", *INPUT_VARIABLE(0)}, {"w", *INPUT_VARIABLE(1)}, INPUT_VARIABLE(2),
           *OUTPUT_VARIABLE(0));
  return Status::OK();
}

DECLARE_SHAPE_FN(relu_layer) {
  const Shape shape = productShape({"x", *INPUT_VARIABLE(0)}, {"w", *INPUT_VARIABLE(1)});
  const Dims& bias = inputShape->at(2).lengths;
  if (const Dims wanted{shape.lengths[1]}; bias != wanted) {
    refuse(bias.size() == 1 ? NDOPS_BAD_SHAPE : NDOPS_BAD_RANK, "bias has shape ", bias,
           "; it must have shape ", wanted, ", one value for each column of w");
  }
  return SHAPELIST(shape);
}

DECLARE_TYPES(relu_layer) {
  getOpDescriptor()->setAllowedInputTypes({FLOAT32, DOUBLE})->setSameMode(true);
}

DECLARE_DESCRIPTION(relu_layer) {
  getOpDescriptor()
      ->setDescription(
          "max(0, x * w + bias) for x [batch, in], w [in, out] and bias [out], with the types and "
          "limits of matmul. NaN stays NaN.")
      ->addForm({.inputs = {"x", "w", "bias"}})
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
