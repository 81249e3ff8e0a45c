#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_zero_fraction)

#include "ops/families/counts.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(zero_fraction, 1, 1, false, 0, -2) {
  count(block, Tally::kZeroFraction);
  return Status::OK();
}

DECLARE_SHAPE_FN(zero_fraction) { return countShape(block, DOUBLE); }

DECLARE_TYPES(zero_fraction) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes({ALL_FLOATS});
}

DECLARE_DESCRIPTION(zero_fraction) {
  describeCount(getOpDescriptor(),
                "The share of zeros along the axes, or over all elements, as float64: one division "
                "of two exact integers, and NaN where there are no elements. A caller's output "
                "may also be float16, bfloat16 or float32.");
}

}  // namespace nd4j::ops

#endif
