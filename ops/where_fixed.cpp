#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_where_fixed)

#include "core/refuse.h"
#include "ops/families/arguments.h"
#include "ops/families/hits.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(where_fixed, 1, 2, false, 0, 1) {
  const NDArray& cond = *INPUT_VARIABLE(0);
  const NDArray& rows = *OUTPUT_VARIABLE(0);
  const int64_t fill = block.numI() > 1 ? INT_ARG(1) : -1;
  packMask(block, cond);
  writeCoordinateRows(block, cond, rows);
  kernelsOf<Masking>(cond.device()).pad(maskOf(block), fill, rows, *OUTPUT_VARIABLE(1));
  return Status::OK();
}

DECLARE_SHAPE_FN(where_fixed) {
  const NDArray& cond = *INPUT_VARIABLE(0);
  const int64_t capacity = INT_ARG(0);
  if (capacity < 0) refuse(NDOPS_BAD_ARGUMENTS, "capacity is ", capacity, "; it must be 0 or more");
  zeroTestOf(block, cond);
  return SHAPELIST(Shape{INT64, {capacity, cond.rankOf()}}, Shape{INT64, {}});
}

DECLARE_TYPES(where_fixed) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(INT64);
}

DECLARE_DESCRIPTION(where_fixed) {
  getOpDescriptor()
      ->setDescription(
          "Where, with shapes that do not depend on the data. Gives int64 [capacity, rank], the "
          "first coordinates and then rows of fill (default -1), and an int64 scalar, the full "
          "count, which shows an overflow. capacity is required.")
      ->addForm({.inputs = {"cond"}, .i = {"capacity", "fill"}, .t = {"threshold"}})
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
