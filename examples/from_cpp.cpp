// Calls ops from C++, as a class and by name.
#include <ops/declarable/CustomOperations.h>

#include <cstdio>

int main() {  // NOLINT(bugprone-exception-escape)
  auto x = sd::NDArrayFactory::create<float>('c', {2, 2}, {0.f, 1.f, 0.3f, 2.f});
  const sd::ops::zero_fraction op;
  auto share = op.evaluate({&x});
  auto hits = sd::ops::OpRegistrator::getInstance().getOperation("Where")->evaluate({&x});
  std::printf("%g zero, %lld hits\n", share.at(0)->e<double>(0), hits.at(0)->sizeAt(0));
}
