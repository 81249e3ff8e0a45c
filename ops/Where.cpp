#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_Where)

#include "ops/families/choice.h"
#include "ops/families/hits.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(Where, 1, 1, true, 0, 0) {
  if (block.width() == 3) {
    selectElementsOrRows(block);
  } else {
    writeCoordinateRows(block, *INPUT_VARIABLE(0), *OUTPUT_VARIABLE(0));
  }
  return Status::OK();
}
DECLARE_SYN(where, Where);

DECLARE_SHAPE_FN(Where) {
  if (block.width() == 3) return SHAPELIST(selectShape(block));
  const NDArray& cond = *INPUT_VARIABLE(0);
  return SHAPELIST(Shape{INT64, {countHits(block, cond), cond.rankOf()}});
}

DECLARE_TYPES(Where) { getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(ANY); }

DECLARE_DESCRIPTION(Where) {
  getOpDescriptor()
      ->setDescription(
          "With one input, the coordinates of its nonzero elements in row-major order, as int64 "
          "[n, rank]; rank 0 gives [1, 0] or [0, 0]. With three, the same as select.")
      ->addForm({.inputs = {"cond"}, .t = {"threshold"}})
      ->addForm({.inputs = {"cond", "x", "y"}})
      ->setFirstInplaceInput(1)
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
