#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_where_np)

#include "core/refuse.h"
#include "ops/families/choice.h"
#include "ops/families/hits.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(where_np, 1, -1, true, 0, 0) {
  if (block.width() == 3) {
    selectBroadcast(block);
  } else {
    writeCoordinateVectors(block, *INPUT_VARIABLE(0));
  }
  return Status::OK();
}

DECLARE_SHAPE_FN(where_np) {
  if (block.width() == 3) return SHAPELIST(broadcastShape(block));
  const NDArray& cond = *INPUT_VARIABLE(0);
  if (cond.rankOf() == 0) {
    refuse(NDOPS_BAD_RANK, "cond has rank 0, and so no axis to list; it must have rank 1 or more");
  }
  const int64_t hits = countHits(block, cond);
  ShapeList shapes;
  for (int axis = 0; axis < cond.rankOf(); ++axis) shapes.push_back({INT64, {hits}});
  return shapes;
}

DECLARE_TYPES(where_np) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(ANY);
}

DECLARE_DESCRIPTION(where_np) {
  getOpDescriptor()
      ->setDescription(
          "With one input, numpy.nonzero: one int64 vector of coordinates for each axis; rank 0 is "
          "an error. With three, numpy.where: all three broadcast, x and y share a type, and the "
          "output may be x or y itself.")
      ->addForm({.inputs = {"cond"}, .t = {"threshold"}})
      ->addForm({.inputs = {"cond", "x", "y"}})
      ->setFirstInplaceInput(1)
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
