#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_count_zero)

#include "ops/families/counts.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(count_zero, 1, 1, false, 0, -2) {
  count(block, Tally::kZeros);
  return Status::OK();
}

DECLARE_SHAPE_FN(count_zero) { return countShape(block, INT64); }

DECLARE_TYPES(count_zero) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(INT64);
}

DECLARE_DESCRIPTION(count_zero) {
  describeCount(getOpDescriptor(),
                "The number of zeros along the axes, or over all elements, as int64.");
}

}  // namespace nd4j::ops

#endif
