#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_count_nm_violations)

#include "core/refuse.h"
#include "loops/counting.h"
#include "ops/rules/arguments.h"

namespace nd4j::ops {

static int groupAxis(const Context& block) {
  return checkedAxis(block.numI() > 2 ? INT_ARG(2) : -1, *INPUT_VARIABLE(0));
}

CUSTOM_OP_IMPL(count_nm_violations, 1, 1, false, 0, 2) {
  const NDArray& x = *INPUT_VARIABLE(0);
  kernelsOf<Counting>(x.device())
      .countViolations(x, zeroTestOf(block, x), groupAxis(block), static_cast<int>(INT_ARG(0)),
                       static_cast<int>(INT_ARG(1)), *OUTPUT_VARIABLE(0));
  return Status::OK();
}

DECLARE_SHAPE_FN(count_nm_violations) {
  const NDArray& x = *INPUT_VARIABLE(0);
  const Nd4jLong n = INT_ARG(0);
  const Nd4jLong m = INT_ARG(1);
  checkPattern(n, m);
  if (x.rankOf() == 0) refuse(NDOPS_BAD_RANK, "x has rank 0; it must have rank 1 or more");
  if (const int axis = groupAxis(block); x.sizeAt(axis) % m != 0) {
    refuse(NDOPS_BAD_SHAPE, "axis ", axis, " of x has length ", x.sizeAt(axis),
           "; it must be a multiple of m, ", m);
  }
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
