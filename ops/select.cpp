#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_select)

#include "ops/families/choice.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(select, 3, 1, true, 0, 0) {
  selectElementsOrRows(block);
  return Status::OK();
}

DECLARE_SHAPE_FN(select) { return SHAPELIST(selectShape(block)); }

DECLARE_TYPES(select) { getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(ANY); }

DECLARE_DESCRIPTION(select) {
  getOpDescriptor()
      ->setDescription(
          "x where cond is true, else y, bit for bit. x and y share a shape and a type. cond has "
          "that shape, or is a vector as long as the first axis ([n], [1, n] or [n, 1]) and picks "
          "whole rows. Nothing broadcasts. The output may be x or y itself.")
      ->addForm({.inputs = {"cond", "x", "y"}})
      ->setFirstInplaceInput(1)
      ->setFillsOutputs();
}

}  // namespace nd4j::ops

#endif
