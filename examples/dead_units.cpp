// A plug-in whose op has no loop of its own, in the spelling of libnd4j before 2020.
#include <op_boilerplate.h>
#if NOT_EXCLUDED(OP_dead_units)

#include <ops/declarable/CustomOperations.h>

namespace nd4j::ops {

CUSTOM_OP_IMPL(dead_units, 1, 1, false, 0, 0) {
  auto* activations = INPUT_VARIABLE(0);
  auto* dead = OUTPUT_VARIABLE(0);

  // A built-in op does the heavy part, on whichever device holds the input. 0 is the axis.
  const count_nonzero count;
  auto firings = count.evaluate({activations}, {0});
  firings.at(0)->applyLambda<Nd4jLong, bool>([](Nd4jLong times) { return times == 0; }, *dead);
  return Status::OK();
}

DECLARE_SHAPE_FN(dead_units) {
  auto* activations = INPUT_VARIABLE(0);
  REQUIRE_TRUE(activations->rankOf() == 2, 0, "activations must be [batch, units], not of rank %i",
               activations->rankOf());
  return SHAPELIST(
      ConstantShapeHelper::getInstance()->vectorShapeInfo(activations->sizeAt(1), DataType::BOOL));
}

DECLARE_TYPES(dead_units) {
  getOpDescriptor()->setAllowedInputTypes({ALL_FLOATS})->setAllowedOutputTypes(DataType::BOOL);
}

DECLARE_DESCRIPTION(dead_units) {
  getOpDescriptor()
      ->setDescription("For each unit, whether it is zero on every input of the batch.")
      ->addForm({.inputs = {"activations"}});
}

}  // namespace nd4j::ops

#endif
