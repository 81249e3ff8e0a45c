// Runs the example network's images through relu_layer, and shows how sparse each layer's output is
// and how many of its units never fire. Usage: activations examples/fashion
#include <ndops/report.h>
#include <ops/declarable/CustomOperations.h>

#include <cstdio>

using nd4j::NDArray;

int main(int argc, char** argv) try {
  const nd4j::Checkpoint folder(argc > 1 ? argv[1] : "examples/fashion");
  NDArray x = folder.load("images");
  const nd4j::ops::relu_layer relu;
  const nd4j::ops::count_nonzero nonzeros;
  const nd4j::ops::count_zero zeros;
  const nd4j::ops::zero_fraction share;

  std::printf("layer  units  zeros  sparsity  dead\n");
  for (const std::string layer : {"fc1", "fc2", "fc3"}) {
    const NDArray weights =
        folder.load(layer + ".weight").transpose();  // PyTorch stores [out, in].
    const NDArray bias = folder.load(layer + ".bias");
    x = *relu.evaluate({&x, &weights, &bias}).at(0);
    const NDArray firings = *nonzeros.evaluate({&x}, {0}).at(0);
    std::printf("%-5s  %5lld  %5d  %7.1f%%  %4d\n", layer.c_str(), x.sizeAt(1),
                zeros.evaluate({&x}).at(0)->e<int>(0),
                100 * share.evaluate({&x}).at(0)->e<double>(0),
                zeros.evaluate({&firings}).at(0)->e<int>(0));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "activations: %s\n", error.what());
  return 1;
}
