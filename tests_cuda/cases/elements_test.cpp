// An op written as libnd4j's are, with no thought of devices.
#include <op_boilerplate.h>

#include "tests_cuda/twin.h"

namespace nd4j::ops {

CUSTOM_OP_IMPL(last_less_zeros, 1, 1, false, 0, 0) {
  const NDArray* x = INPUT_VARIABLE(0);
  const auto zeros = x->reduceNumber(reduce::CountZero).e<Nd4jLong>(0);
  OUTPUT_VARIABLE(0)->p<Nd4jLong>(1, x->e<Nd4jLong>(x->lengthOf() - 1) - zeros);
  return Status::OK();
}

DECLARE_SHAPE_FN(last_less_zeros) {
  return SHAPELIST(ConstantShapeHelper::getInstance()->vectorShapeInfo(3, INT32));
}

DECLARE_TYPES(last_less_zeros) {
  getOpDescriptor()->setAllowedInputTypes(ANY)->setAllowedOutputTypes(INT32);
}

}  // namespace nd4j::ops

namespace nd4j::testing {

TEST_CASE("an op that reads and writes elements with e and p works on a device") {
  const NDArray x = NDArrayFactory::create<float>('f', {2, 2}, {0, 5, 0, 9}).to(subject().device);
  const ResultSet result = op("last_less_zeros").evaluate({&x});
  CHECK(result.at(0)->device().kind == Device::CUDA);
  checkSame(*result.at(0), NDArrayFactory::create<int32_t>('c', {3}, {0, 7, 0}));
}

}  // namespace nd4j::testing
