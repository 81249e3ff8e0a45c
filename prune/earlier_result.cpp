// A result keeps its format, so it carries no mark. It is known by what it holds: the input's
// tensors, and either nothing but the input's values and zeros, or weights that are mostly pruned.
// That spares a dense model of the same architecture, and an original whose name was swapped with
// its result's. The first slab of each tensor stands for all of it.
#include "prune/earlier_result.h"

#include <filesystem>

#include "model/reading.h"
#include "prune/conversion.h"
#include "report/figures.h"

namespace nd4j::prune {
namespace {

// Few dense weights have this share of exact zeros.
constexpr double kLeastPruned = 0.01;

struct Sampled {
  bool hasOtherValues = false;
  bool isPruned = false;
};

Sampled sample(const Tensor& old, const Tensor& input) {
  if (old.elements() == 0 || old.isSparse() || input.isSparse()) return {};
  Slabs slabs(old, wholeOf(old));
  const Box& box = *slabs.next();
  const SlabReader readOld = openSlabs(old);
  const SlabReader readInput = openSlabs(input);
  const NDArray found = packed(readOld(box), finestFirst(old));
  const NDArray given = packed(readInput(box), finestFirst(old));
  const size_t width = sizeOf(old.type);
  const auto elementOf = [&](const NDArray& slab, int64_t index) {
    return std::string_view(static_cast<const char*>(slab.buffer()) + index * width, width);
  };
  Sampled sampled;
  int64_t zeros = 0;
  for (int64_t index = 0; index < found.lengthOf(); ++index) {
    const std::string_view element = elementOf(found, index);
    const bool isZero = element.find_first_not_of('\0') == std::string_view::npos;
    zeros += isZero ? 1 : 0;
    sampled.hasOtherValues |= !isZero && element != elementOf(given, index);
  }
  sampled.isPruned = report::shareOf(zeros, found.lengthOf()) >= kLeastPruned;
  return sampled;
}

}  // namespace

std::string whyNoEarlierResult(const Plan& plan, const std::shared_ptr<Storage>& storage,
                               const std::string& target) {
  const auto read = [&](const std::string& path) {
    return model::readAll(storage, model::findCandidates(storage, {path}));
  };
  const Contents input = read(plan.input);
  const Contents old = read(target);
  const char* const isOther = "it does not hold the input's tensors";
  if (old.tensors.empty() || old.refusals.size() > input.refusals.size()) return isOther;

  // A lone array is named after its file.
  const bool isLone = !plan.isFolder && input.tensors.size() == 1 &&
                      identify(*sourceOf(storage, input.files[0])).is(Format::kOneArray);
  const auto keyOf = [&](const Tensor& tensor, const std::string& root, const std::string& name) {
    const std::string file =
        plan.isFolder
            ? std::filesystem::path(convertedPath(tensor.file())).lexically_relative(root).string()
            : "";
    return std::pair(file, isLone ? "" : name);
  };
  std::map<std::pair<std::string, std::string>, const Tensor*> byKey;
  std::set<const Tensor*> missing;
  for (const Tensor& tensor : input.tensors) {
    byKey[keyOf(tensor, plan.input, tensor.name)] = &tensor;
    for (const std::string& alias : tensor.aliases)
      byKey.try_emplace(keyOf(tensor, plan.input, alias), &tensor);
    if (!plan.isFolder && tensor.place.isOfModel()) missing.insert(&tensor);
  }
  bool hasOtherValues = false;
  int64_t prunedLead = 0;
  for (const Tensor& tensor : old.tensors) {
    const auto same = byKey.find(keyOf(tensor, target, tensor.name));
    if (same == byKey.end() || same->second->shape != tensor.shape ||
        same->second->type != tensor.type || same->second->storedAs != tensor.storedAs)
      return isOther;
    missing.erase(same->second);
    const Sampled sampled = sample(tensor, *same->second);
    hasOtherValues |= sampled.hasOtherValues;
    if (tensor.role == Role::kWeight) prunedLead += sampled.isPruned ? 1 : -1;
  }
  if (!missing.empty()) return isOther;
  return hasOtherValues && prunedLead <= 0
             ? "it holds other weights than the input, and most are not pruned"
             : "";
}

}  // namespace nd4j::prune
