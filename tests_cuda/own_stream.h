// A stream of the caller's, made with the caller's own copy of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include "tests_cuda/twin.h"

namespace nd4j::testing {

/// Unless it is `blocking`, the default stream neither waits for it nor holds it up.
class OwnStream {
 public:
  explicit OwnStream(bool blocking = false) : device_(subject().device) {
    REQUIRE(cudaStreamCreateWithFlags(
                &handle_, blocking ? cudaStreamDefault : cudaStreamNonBlocking) == cudaSuccess);
    device_.stream = handle_;
  }
  ~OwnStream() { cudaStreamDestroy(handle_); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;

  const Device& device() const { return device_; }

  /// Queues setting every byte of `x`.
  void fill(const NDArray& x, int byte) const {
    REQUIRE(cudaMemsetAsync(x.buffer(), byte, x.lengthOf() * x.sizeOfT(), handle_) == cudaSuccess);
  }

  /// Queues enough that a real device is still at it when the next few calls have returned.
  void delay() const {
    const NDArray ballast(Shape{UINT8, {64 * subject().largest}}, device_);
    for (int byte = 0; byte < 32; ++byte) fill(ballast, byte);
  }

  void finish() const { REQUIRE(cudaStreamSynchronize(handle_) == cudaSuccess); }

  /// Captures what `work` queues, and returns a function that queues it again.
  std::function<void()> capture(const std::function<void()>& work, size_t* nodes = nullptr) const {
    REQUIRE(cudaStreamBeginCapture(handle_, cudaStreamCaptureModeGlobal) == cudaSuccess);
    work();
    cudaGraph_t graph = nullptr;
    REQUIRE(cudaStreamEndCapture(handle_, &graph) == cudaSuccess);
    if (nodes != nullptr) REQUIRE(cudaGraphGetNodes(graph, nullptr, nodes) == cudaSuccess);
    cudaGraphExec_t runnable = nullptr;
    REQUIRE(cudaGraphInstantiateWithFlags(&runnable, graph, 0) == cudaSuccess);
    REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
    return [owned = std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>>(runnable,
                                                                            cudaGraphExecDestroy),
            this] { REQUIRE(cudaGraphLaunch(owned.get(), handle_) == cudaSuccess); };
  }

 private:
  Device device_;
  cudaStream_t handle_ = nullptr;
};

}  // namespace nd4j::testing
