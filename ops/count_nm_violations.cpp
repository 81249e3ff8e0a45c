#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_count_nm_violations)

#include "loops/counting.h"
#include "ops/families/arguments.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(count_nm_violations, 1, 1, false, 0, 2) {
  const NDArray& x = *INPUT_VARIABLE(0);
  const auto [n, m, axis] = patternOf(block, x);
  kernelsOf<Counting>(x.device())
      .countViolations(x, zeroTestOf(block, x), axis, n, m, *OUTPUT_VARIABLE(0));
  return Status::OK();
}

DECLARE_SHAPE_FN(count_nm_violations) {
  const NDArray& x = *INPUT_VARIABLE(0);
  patternOf(block, x);
  zeroTestOf(block, x);
  return SHAPELIST(Shape{INT64, {}});
}

DECLARE_TYPES(count_nm_violations) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(INT64);
}

DECLARE_DESCRIPTION(count_nm_violations) {
  getOpDescriptor()
      ->setDescription(
          "How many groups of m consecutive elements along axis (default -1) hold more than n "
          "nonzeros, as an int64 scalar: 0 means that x is N:M sparse. n and m are required, with "
          "0 <= n <= m and 1 <= m <= 64, and m must divide the axis's length.")
      ->addForm({.inputs = {"x"}, .i = {"n", "m", "axis"}, .t = {"threshold"}})
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
