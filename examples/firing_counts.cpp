// An op of one's own, as a plug-in. docs/writing-ops.md goes through it.
#include "firing_counts.h"

namespace sd::ops {

template <class T>
static void countOnCpu(const NDArray& x, double level, NDArray& counts) {
  const T* values = x.bufferAsT<T>();
  auto* fired = counts.bufferAsT<LongType>();
  const LongType batch = x.sizeAt(0);
  const LongType units = x.sizeAt(1);

  // Each thread has its own units, so no two write to one count.
  auto countUnits = PRAGMA_THREADS_FOR {
    for (LongType row = 0; row < batch; ++row) {
      const T* sample = values + row * units;
      for (auto unit = start; unit < stop; ++unit) fired[unit] += sample[unit] > level;
    }
  };
  samediff::Threads::parallel_tad(countUnits, 0, units);
}

CUSTOM_OP_IMPL(firing_counts, 1, 1, false, 0, 0) {
  const NDArray* activations = INPUT_VARIABLE(0);
  NDArray* counts = OUTPUT_VARIABLE(0);
  const double level = block.numT() > 0 ? T_ARG(0) : 0;

  counts->nullify();
  if (activations->isEmpty()) return Status::OK;
  const NDArray x = activations->isContiguous() ? *activations : activations->dup('c');
#ifdef WITH_CUDA
  if (x.device().kind == Device::CUDA) {
    countOnGpu(block.launchContext(), x, level, *counts);
    return Status::OK;
  }
#endif
  BUILD_SINGLE_SELECTOR(x.dataType(), countOnCpu, (x, level, *counts), SD_FLOAT_TYPES);
  return Status::OK;
}

DECLARE_SHAPE_FN(firing_counts) {
  auto in = inputShape->at(0);
  REQUIRE_TRUE(shape::rank(in) == 2, 0, "activations must be [batch, units], not %s",
               ShapeUtils::shapeAsString(in).c_str());
  return SHAPELIST(ConstantShapeHelper::getInstance().vectorShapeInfo(shape::sizeAt(in, 1), INT64));
}

DECLARE_TYPES(firing_counts) {
  getOpDescriptor()->setAllowedInputTypes({ALL_FLOATS})->setAllowedOutputTypes(INT64);
}

DECLARE_DESCRIPTION(firing_counts) {
  getOpDescriptor()
      ->setDescription("For each unit, on how many inputs of the batch it is above a level.")
      ->addForm({.inputs = {"activations"}, .t = {"level"}});
}

}  // namespace sd::ops
