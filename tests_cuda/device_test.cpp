// Runs the cases on a real device, through the real module.
#include <cuda_runtime.h>

#include <cstdlib>
#include <iostream>

#include "tests_cuda/twin.h"

namespace nd4j::testing {

const char* const kTutorialPlugin = "libfiring_counts.so";

// The runtime is asked, not ndops, so that a broken module fails where there is a device.
Subject subject() {
  int count = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&count); result != cudaSuccess) {
    int driver = 0;
    const bool isAbsent = result == cudaErrorNoDevice ||
                          (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0);
    std::cout << (isAbsent ? "SKIPPED: all tests on a device: " : "FAILED: CUDA cannot be used: ")
              << cudaGetErrorName(result) << '\n';
    std::exit(isAbsent ? 77 : 1);
  }
  return {{Device::CUDA}, 1 << 20, 400};
}

// Needs a process of its own, as the driver reads the variable once.
TEST_CASE("the real runtime's lack of a driver or a device is explained", "[.absent]") {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  int driver = 0;
  REQUIRE(cudaDriverGetVersion(&driver) == cudaSuccess);
  const char* reason = "finds no device";
  if (driver / 1000 < CUDART_VERSION / 1000) reason = driver == 0 ? "no NVIDIA driver" : "too old";

  const char* description = nullptr;
  CHECK(ndops_backend("cuda", &description) == NDOPS_BACKEND_UNAVAILABLE);
  INFO(ndops_last_error());
  CHECK(std::string(ndops_last_error()).find(reason) != std::string::npos);

  const NDArray x = NDArrayFactory::create<float>('c', {2}, {0, 1});
  const NDArray claimed(x.buffer(), FLOAT32, {2}, {}, {Device::CUDA});
  CHECK(op("zero_fraction").evaluate({&claimed}).status() == NDOPS_BACKEND_UNAVAILABLE);
  CHECK(op("zero_fraction").evaluate({&x}).at(0)->e<double>(0) == 0.5);
}

}  // namespace nd4j::testing
