#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_count_nonzero)

#include "ops/families/counts.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(count_nonzero, 1, 1, false, 0, -2) {
  count(block, Tally::kNonzeros);
  return Status::OK();
}

DECLARE_SHAPE_FN(count_nonzero) { return countShape(block, INT64); }

DECLARE_TYPES(count_nonzero) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(INT64);
}

DECLARE_DESCRIPTION(count_nonzero) {
  describeCount(getOpDescriptor(),
                "The number of nonzeros along the axes, or over all elements, as int64.");
}

}  // namespace nd4j::ops

#endif
