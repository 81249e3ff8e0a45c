// Runs the example network's images through relu_layer, and shows how sparse each layer's output is
// and how many of its units never fire. Usage: activations examples/fashion
#include <ndops/report.h>
#include <ops/declarable/CustomOperations.h>

#include <cstdio>

using nd4j::NDArray;

static NDArray call(const char* op, const nd4j::List<const NDArray*>& inputs,
                    const nd4j::Dims& axes = {}) {
  return *nd4j::ops::OpRegistrator::getInstance()
              ->requireOperation(op)
              .evaluate(inputs, {}, axes)
              .at(0);
}

int main(int argc, char** argv) try {
  const nd4j::Checkpoint folder(argc > 1 ? argv[1] : "examples/fashion");
  NDArray x = folder.load("images");

  std::printf("layer  units  zeros  sparsity  dead\n");
  for (const std::string layer : {"fc1", "fc2", "fc3"}) {
    // PyTorch stores [out, in]. Swapping the strides gives [in, out] without a copy.
    const NDArray w = folder.load(layer + ".weight");
    const NDArray weights(w.buffer(), w.dataType(), {w.sizeAt(1), w.sizeAt(0)}, {1, w.sizeAt(1)});
    const NDArray bias = folder.load(layer + ".bias");
    x = call("relu_layer", {&x, &weights, &bias});
    const NDArray firings = call("count_nonzero", {&x}, {0});
    std::printf("%-5s  %5lld  %5d  %7.1f%%  %4d\n", layer.c_str(), x.sizeAt(1),
                call("count_zero", {&x}).e<int>(0), 100 * call("zero_fraction", {&x}).e<double>(0),
                call("count_zero", {&firings}).e<int>(0));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "activations: %s\n", error.what());
  return 1;
}
