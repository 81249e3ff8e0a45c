#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_pack_mask)

#include "loops/layout.h"
#include "loops/masking.h"
#include "ops/families/arguments.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(pack_mask, 1, 1, false, 0, 0) {
  const NDArray& x = *INPUT_VARIABLE(0);
  const NDArray& out = *OUTPUT_VARIABLE(0);
  if (x.isEmpty()) return Status::OK();
  Mask mask;
  kernelsOf<Masking>(x.device()).pack(x, zeroTestOf(block, x), mask);
  memoryOf(x.device()).copy({mask.words, UINT8, out.lengths(), {}, x.device()}, out);
  return Status::OK();
}

DECLARE_SHAPE_FN(pack_mask) {
  const NDArray& x = *INPUT_VARIABLE(0);
  zeroTestOf(block, x);
  return SHAPELIST(Shape{UINT8, {ceilDiv(x.lengthOf(), 8)}});
}

DECLARE_TYPES(pack_mask) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(UINT8);
}

DECLARE_DESCRIPTION(pack_mask) {
  getOpDescriptor()
      ->setDescription(
          "A bit for each element of x, set where it is nonzero, as a uint8 vector. Element k in "
          "row-major order is bit k % 8 of byte k / 8, counted from the lowest. The spare bits of "
          "the last byte are 0.")
      ->addForm({.inputs = {"x"}, .t = {"threshold"}})
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
