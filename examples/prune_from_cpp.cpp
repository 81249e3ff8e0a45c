// Zeroes 95% of each of a model's weights, and checks the result. Usage: prune_from_cpp IN OUT
#include <ndops/report.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: prune_from_cpp IN OUT");
  const auto pruning = nd4j::Pruning::ofPath(argv[1], argv[2], {"--sparsity", "0.95", "--force"});
  for (const std::string& message : pruning.messages) std::cerr << message << '\n';

  const auto report = nd4j::Report::ofPaths({argv[2]}, pruning.gate);
  std::cout << pruning.names.size() << " tensors are " << 100 * report.zeroFraction()
            << "% zeros\n";
  return report.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
