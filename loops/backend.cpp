#include "loops/backend.h"

#include "core/module.h"
#include "core/refuse.h"
#include "loops/counting.h"
#include "loops/cpu/backend.h"

namespace nd4j {

const Backend& backendOf(const Device& device) {
  static constinit const cpu::CpuBackend host;
  if (device.kind == Device::CPU) return host;
  return moduleOf<Backend>("cuda", "build it with ./buildnativeoperations.sh --chip cuda");
}

const Memory& memoryOf(const Device& device) { return backendOf(device); }

void refuseMissingKernel(const Device& device) {
  refuse(NDOPS_BAD_INPUT, "the inputs are on ", device,
         ", which has no kernel for this op; copy them to the CPU");
}

NDArray NDArray::reduceNumber(reduce::LongOps op) const {
  NDArray total = allocateArray({INT64, {}}, device_);
  const Tally tally = op == reduce::CountZero ? Tally::kZeros : Tally::kNonzeros;
  kernelsOf<Counting>(device_).count(*this, zeroTest(dataType()), allAxes(rankOf()), tally, total);
  return total;
}

}  // namespace nd4j
