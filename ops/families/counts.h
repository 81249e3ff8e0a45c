// What the counting ops share: `x; i = axes, t = [threshold], b = [keep_dims]`.
#pragma once

#include <ndops/declare.h>

#include "loops/counting.h"

namespace nd4j::ops {

void describeCount(OpDescriptor* descriptor, const char* description);
ShapeList countShape(const Context& block, DataType type);
void count(const Context& block, Tally tally);

}  // namespace nd4j::ops
