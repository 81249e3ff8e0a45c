// Loads the tutorial's plug-in, and calls its op as a class. Usage: own_op PLUGIN
#include <cstdio>

#include "firing_counts.h"

int main(int argc, char** argv) try {
  if (ndops_load_plugin(argc > 1 ? argv[1] : "firing_counts.so") != NDOPS_OK) {
    throw std::runtime_error(ndops_last_error());
  }
  auto x = sd::NDArrayFactory::create<float>('c', {2, 3}, {0.5, 2, 0, -1, 3, 1.5});
  const sd::ops::firing_counts op;
  op.evaluate({&x}, {1.0}).at(0)->printIndexedBuffer("above 1");
} catch (const std::exception& error) {
  std::fprintf(stderr, "own_op: %s\n", error.what());
  return 1;
}
