#include "ops/families/counts.h"

#include "core/refuse.h"
#include "ops/families/arguments.h"

namespace nd4j::ops {
namespace {

AxisSet axesOf(const Context& block, const NDArray& x) {
  if (block.numI() == 0) return allAxes(x.rankOf());
  AxisSet axes = 0;
  for (size_t n = 0; n < block.numI(); ++n) {
    const int axis = checkedAxis(block.iArg(n), x);
    if ((axes >> axis & 1) != 0) {
      refuse(NDOPS_BAD_ARGUMENTS, "axis ", axis, " is named twice; each may be named once");
    }
    axes |= AxisSet{1} << axis;
  }
  return axes;
}

}  // namespace

void describeCount(OpDescriptor* descriptor, const char* description) {
  descriptor->setDescription(description)
      ->addForm({.inputs = {"x"}, .i = {"axes..."}, .t = {"threshold"}, .b = {"keep_dims"}})
      ->setFillsOutputs();
}

ShapeList countShape(const Context& block, DataType type) {
  const NDArray& x = *block.input(0);
  if (block.numT() > 0) zeroTestOf(block, x);
  const AxisSet axes = axesOf(block, x);
  const bool keepDims = block.numB() > 0 && block.bArg(0);
  ShapeList shapes;
  Shape& shape = shapes.emplace_back(type);
  for (int axis = 0; axis < x.rankOf(); ++axis) {
    if ((axes >> axis & 1) == 0) {
      shape.lengths.push_back(x.lengths()[axis]);
    } else if (keepDims) {
      shape.lengths.push_back(1);
    }
  }
  return shapes;
}

[[gnu::flatten]] void count(const Context& block, Tally tally) {
  const NDArray& x = *block.input(0);
  const NDArray& out = *block.output(0);
  if (out.isEmpty()) return;
  kernelsOf<Counting>(x.device()).count(x, zeroTestOf(block, x), axesOf(block, x), tally, out);
}

}  // namespace nd4j::ops
