#include "checkpoint/copies.h"

#include <algorithm>

#include "checkpoint/conventions/conventions.h"
#include "checkpoint/formats/format.h"
#include "checkpoint/names.h"
#include "checkpoint/shards.h"

namespace nd4j::checkpoint {
namespace {

// Of the files of one model, the one that stands for it: its index, if it has one.
bool isPreferred(const SavedName& a, const SavedName& b) {
  return std::pair(a.variant, !a.isIndex) < std::pair(b.variant, !b.isIndex);
}

// By the model's name.
std::map<std::string, SavedName> modelsOf(const std::vector<File>& files, std::string_view ending) {
  std::map<std::string, SavedName> models;
  for (const File& file : files) {
    const SavedName name(file.name());
    if (name.ending != ending) continue;
    SavedName& best = models.try_emplace(name.model, name).first->second;
    if (isPreferred(name, best)) best = name;
  }
  return models;
}

// A model of 4-bit weights is exported as float32 at eight times its size. The main model is taken
// to be whole whatever its size, and an adapter never is.
uint64_t largestExportOf(const std::vector<File>& files) {
  uint64_t bytes = 0;
  for (const File& file : files) {
    const SavedName name(file.name());
    if (!name.isSafetensors() || contains(name.model, "adapter") || contains(name.model, "lora"))
      continue;
    if (name.isMainModel()) return UINT64_MAX;
    bytes += file.size;
  }
  return 8 * bytes;
}

// The stored tensors of a file with their elements, or the names in an index.
using Sizes = std::map<std::string, std::optional<int64_t>>;

Sizes sizesIn(const SharedSource& source) {
  Sizes sizes;
  if (isShardIndex(source->file.name())) {
    const ShardIndex index(*source);
    for (const auto& listed : index.shardOf) sizes.try_emplace(listed.first);
    return sizes;
  }
  const Contents contents = readAs(identify(*source), source);
  for (const Tensor& tensor : contents.tensors) sizes[tensor.name] = tensor.elements();
  for (const Skipped& skipped : contents.skipped) sizes.try_emplace(skipped.name);
  return sizes;
}

bool isAmongSizes(const Tensor& tensor, const Sizes& known) {
  const auto isKnown = [&](const std::string& name) {
    const auto found = known.find(name);
    return found != known.end() && found->second.value_or(tensor.elements()) == tensor.elements();
  };
  // Of tied weights, safetensors has only one.
  return isKnown(tensor.name) || std::ranges::any_of(tensor.aliases, isKnown) ||
         (!tensor.parts.empty() && isAmongSizes(tensor.parts[0], known));
}

bool holdsOnly(const SharedSource& source, const Sizes& known) {
  if (isShardIndex(source->file.name())) {
    // An index does not say which embeddings are tied.
    return std::ranges::all_of(sizesIn(source), [&](const auto& each) {
      return known.contains(each.first) || roleOfMatrix(each.first) != Role::kWeight;
    });
  }
  Contents contents = readAs(identify(*source), source);
  applyConventions(contents);
  const auto matters = [](const auto& each) {
    return each.role != Role::kOther && each.standing == Standing::kModel;
  };
  return std::ranges::all_of(
             contents.tensors,
             [&](const Tensor& each) { return !matters(each) || isAmongSizes(each, known); }) &&
         std::ranges::all_of(contents.skipped, [&](const Skipped& each) {
           return !matters(each) || known.contains(each.name);
         });
}

}  // namespace

Originals::Originals(const std::vector<File>& files, const Originals& above)
    : shared_(above.shared_), own_(modelsOf(files, ".safetensors")), mainModel_(above.mainModel_) {
  if (own_.empty()) {
    const auto bins = modelsOf(files, ".bin");
    if (!hasSafetensors() && bins.contains("pytorch_model"))
      mainModel_ = bins.at("pytorch_model").file;
    return;
  }
  mainModel_.clear();
  for (const auto& [model, name] : own_) {
    if (name.isMainModel() && (mainModel_.empty() || model == "model")) mainModel_ = name.file;
  }
  const std::string& original = own_.size() == 1 ? own_.begin()->second.file : mainModel_;
  shared_ = {.hasSafetensors = true,
             .original = original.empty() ? "" : besidePath(files[0].path, original),
             .largestExport = largestExportOf(files)};
}

Neighbours Originals::neighboursOf(const SavedName& name) const {
  Neighbours neighbours = shared_;
  // In a folder below, these two names are often those of another model, such as a head.
  const bool isCommon = name.model == "model" || name.model == "pytorch_model";
  if (const auto same = own_.find(name.model); same != own_.end()) {
    neighbours.namedAsCopyOf = same->second.file;
  } else if (name.isMainModel() && (!isCommon || !own_.empty())) {
    neighbours.namedAsCopyOf = mainModel_;
  }
  return neighbours;
}

std::map<std::string, std::string> findCopies(const std::vector<File>& files) {
  std::map<std::string, std::string> copies;
  for (const char* ending : {".safetensors", ".bin"}) {
    const std::map<std::string, SavedName> models = modelsOf(files, ending);
    for (const File& file : files) {
      const SavedName name(file.name());
      if (name.ending != ending) continue;
      if (name.isConsolidated() && models.contains("model")) {
        copies[name.file] = "a consolidated copy of " + models.at("model").file;
      } else if (const SavedName& best = models.at(name.model); best.variant < name.variant) {
        copies[name.file] = "a variant of " + best.file;
      }
    }
  }
  return copies;
}

bool holdsNoOtherWeight(const std::shared_ptr<Storage>& storage, const File& copy,
                        const std::string& original) {
  bool isCopy = false;
  Remarks().attempt([&] {
    isCopy =
        holdsOnly(sourceOf(storage, copy), sizesIn(sourceOf(storage, storage->status(original))));
  });
  return isCopy;
}

std::optional<Skipped> skipAsCopy(const std::shared_ptr<Storage>& storage, const File& file,
                                  const Neighbours& neighbours, bool isExport) {
  if (!neighbours.namedAsCopyOf.empty()) {
    return Skipped{file.path, {}, "taken for another copy of " + neighbours.namedAsCopyOf};
  }
  if (!neighbours.hasSafetensors) return std::nullopt;
  const bool isCopy = isExport ? file.size <= neighbours.largestExport
                               : !neighbours.original.empty() &&
                                     holdsNoOtherWeight(storage, file, neighbours.original);
  if (isCopy) return Skipped{file.path, {}, "taken for another copy of the safetensors weights"};
  return Skipped{file.path,
                 {},
                 "not read beside safetensors files, though it may hold other weights",
                 Role::kWeight};
}

}  // namespace nd4j::checkpoint
