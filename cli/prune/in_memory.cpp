#include "cli/prune/in_memory.h"

#include <algorithm>

#include "cli/prune/choice.h"
#include "cli/prune/lines.h"
#include "cli/prune/on_devices.h"
#include "loops/cpu/cut.h"

namespace nd4j::cli {
namespace {

using checkpoint::Tensor;

// Assigning an array to itself does nothing, but is refused if its elements overlap.
void checkWritable(NDArray array) { array.assign(array); }

void pruneTogether(std::span<const Tensor> tensors, const PruneOptions& options) {
  cpu::Population population;
  std::vector<const NDArray*> arrays;
  for (const Tensor& tensor : tensors) {
    population.add(tensor.type, tensor.elements());
    arrays.push_back(tensor.source->array.get());
  }
  const int64_t k = options.countOf(population.length);
  if (k == 0) return;
  const auto isOnCpu = [](const NDArray* array) { return array->device().kind == Device::CPU; };
  if (!std::ranges::all_of(arrays, isOnCpu)) return pruneOnDevices(arrays, k);
  const cpu::Cut cut =
      cpu::findCut(population, k, [&](const cpu::ElementReader& read) { read(arrays); });
  int64_t ties = cut.tiesAmong(k);
  for (const NDArray* array : arrays) ties = cpu::pruneUpTo(*array, cut.magnitude, ties);
}

void pruneLines(const Tensor& tensor, const PruneOptions& options) {
  NDArray array = *tensor.source->array;
  const NDArray dense = array.isContiguous() ? array : array.dup('c');
  Lines::of(tensor, options).prune(dense);
  array.assign(dense);
}

}  // namespace

std::vector<std::string> chooseInMemory(checkpoint::Contents& arrays, const PruneOptions& options) {
  if (!arrays.refusals.empty()) throw checkpoint::Refusal(arrays.refusals.front());
  std::vector<std::string> notices;
  Choice choice(options, notices);
  choice.apply(arrays);
  choice.finish(arrays.tensors.size());
  return notices;
}

void pruneInMemory(std::span<const Tensor> tensors, const PruneOptions& options) {
  for (const Tensor& tensor : tensors) checkWritable(*tensor.source->array);
  if (options.scope == Scope::kGlobal) return pruneTogether(tensors, options);
  for (const Tensor& tensor : tensors) {
    options.scope == Scope::kTensor ? pruneTogether({&tensor, 1}, options)
                                    : pruneLines(tensor, options);
  }
}

}  // namespace nd4j::cli
