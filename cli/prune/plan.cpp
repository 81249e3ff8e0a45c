#include "cli/prune/plan.h"

#include <filesystem>
#include <set>
#include <unordered_map>

#include "checkpoint/checkpoint.h"
#include "checkpoint/formats/json.h"
#include "checkpoint/formats/safetensors.h"
#include "cli/prune/choice.h"
#include "cli/prune/companions.h"
#include "cli/prune/pieces.h"
#include "report/findings.h"

namespace nd4j::cli {
namespace {

using namespace checkpoint;

// What transformers and diffusers would call a file or an index, had they saved safetensors.
std::string convertedPath(const std::string& path, bool isIndex) {
  std::string name = File{path}.name();
  if (name.starts_with("pytorch_model")) name.erase(0, name.find("model"));
  if (const size_t at = name.rfind(".bin.index."); isIndex && at != std::string::npos) {
    name.replace(at, 4, ".safetensors");
  } else if (!isIndex) {
    name = stemOf(name) + ".safetensors";
  }
  return besidePath(path, name);
}

// The names under which a tensor's values are stored. A mask stays beside them, as it was.
std::vector<std::string> storedNamesOf(const Tensor& tensor, const Contents& contents) {
  std::vector<std::string> names = tensor.aliases;
  names.push_back(tensor.name);
  if (tensor.encoding == Encoding::kMasked && !contents.isInterpreted) {
    for (std::string& name : names) name += "_orig";
  }
  return names;
}

class Planner {
 public:
  Planner(std::shared_ptr<Storage> storage, const PruneOptions& options)
      : storage_(std::move(storage)), root_(options.input), choice_(options, plan_.notices) {
    const File::Kind kind = storage_->status(root_).kind;
    plan_.isFolder = kind == File::kFolder || kind == File::kLinkToFolder;
  }

  Plan run() {
    Search search = findCandidates(storage_, {root_});
    heed(search);
    choice_.checkSkipped(search.skipped);
    for (const Candidate& candidate : search.candidates) addCheckpoint(candidate);
    choice_.finish(plan_.pruned.size());
    if (plan_.isFolder) {
      for (const File& file :
           findCompanions(*storage_, root_, plan_.inputs, passedOver_, plan_.notices)) {
        plan_.inputs.push_back(file);
        addCopy(file);
      }
    }
    return std::move(plan_);
  }

 private:
  /// Where a stored tensor goes. Slots has one for each name.
  struct Slot {
    const Tensor* stored;
    Place place;
  };
  using Slots = std::unordered_map<std::string_view, Slot>;

  void heed(const Remarks& remarks) {
    if (!remarks.refusals.empty()) throw Refusal(remarks.refusals.front());
    plan_.notices.insert(plan_.notices.end(), remarks.notices.begin(), remarks.notices.end());
    for (const Skipped& skipped : remarks.skipped) {
      if (skipped.name.empty() && skipped.reason != kNoArrays) passedOver_.push_back(skipped.file);
    }
  }

  void addCheckpoint(const Candidate& candidate) {
    Contents stored;
    Contents contents = readCheckpoint(storage_, candidate, &stored);
    heed(contents);
    const std::vector<File> files = filesOf(candidate, stored);
    plan_.inputs.insert(plan_.inputs.end(), files.begin(), files.end());
    choice_.apply(contents);
    if (contents.tensors.empty()) {
      for (const File& file : files) {
        if (plan_.isFolder) addCopy(file);
      }
      return;
    }

    const bool canCopy = std::ranges::all_of(stored.files, [&](const File& file) {
      return identify(*sourceOf(storage_, file)).name == "safetensors";
    });
    const bool isCopied = canCopy && (plan_.isFolder || files.size() == 1);
    Slots slots = isCopied ? copyFiles(files, stored) : convertFiles(candidate, stored);
    for (Tensor& tensor : contents.tensors) {
      std::vector<Place> places;
      for (const std::string& name : storedNamesOf(tensor, contents)) {
        const auto slot = slots.extract(name);
        if (!slot) refuse(*tensor.source, "the name '", name, "' is used twice");
        const Place place = places.emplace_back(slot.mapped().place);
        if (isCopied)
          plan_.files[place.file].replaced[place.offset] = place.offset + tensor.bytes();
      }
      plan_.pruned.push_back({std::move(tensor), std::move(places)});
    }
    if (isCopied) return;
    for (const Tensor& tensor : stored.tensors) {
      const auto slot = slots.find(tensor.name);
      if (slot != slots.end() && slot->second.stored == &tensor) {
        plan_.converted.push_back({tensor, {slot->second.place}});
      }
    }
  }

  static std::vector<File> filesOf(const Candidate& candidate, const Contents& stored) {
    std::map<std::string, File> byPath;
    if (candidate.origin == Candidate::kIndex) byPath.emplace(candidate.file.path, candidate.file);
    for (const File& file : stored.files) byPath.emplace(file.path, file);
    std::vector<File> files;
    files.reserve(byPath.size());
    for (auto& entry : byPath) files.push_back(std::move(entry.second));
    return files;
  }

  /// `path` is what the file would be called in the input folder.
  size_t addFile(const std::string& path) {
    std::string own;
    if (plan_.isFolder) own = std::filesystem::path(path).lexically_relative(root_);
    if (!paths_.insert(own).second) {
      throw Refusal(
          path, "two files of the folder would be saved under this name; prune them one at a time");
    }
    plan_.files.push_back({std::move(own)});
    return plan_.files.size() - 1;
  }

  size_t addCopy(const File& file) {
    const size_t index = addFile(file.path);
    plan_.files[index].original = sourceOf(storage_, file);
    return index;
  }

  Slots copyFiles(const std::vector<File>& files, const Contents& stored) {
    std::map<std::string, size_t> indexOf;
    for (const File& file : files) indexOf[file.path] = addCopy(file);
    Slots slots;
    for (const Tensor& tensor : stored.tensors) {
      slots[tensor.name] = {&tensor, {indexOf.at(tensor.file()), tensor.offset}};
    }
    return slots;
  }

  Slots convertFiles(const Candidate& candidate, const Contents& stored) {
    for (const Skipped& skipped : stored.skipped) {
      if (skipped.standing != Standing::kModel) continue;
      plan_.notices.push_back(
          text(report::placeOf(skipped.file, skipped.name), " is left out: ", skipped.reason));
    }
    const bool keepsShards = plan_.isFolder && candidate.origin == Candidate::kIndex;
    std::map<std::string, std::vector<const Tensor*>> byFile;
    size_t beside = 0;
    for (const Tensor& tensor : stored.tensors) {
      beside += tensor.standing != Standing::kModel;
      if (tensor.standing != Standing::kModel) continue;
      byFile[keepsShards ? tensor.file() : candidate.file.path].push_back(&tensor);
    }
    if (beside > 0) {
      plan_.notices.push_back(text(candidate.file.path,
                                   ": what it holds beside the model is left out (",
                                   counted(beside, "tensor"), ", such as an optimiser's state)"));
    }

    Slots slots;
    std::set<std::string> keys{quoteJson("__metadata__")};
    for (auto& [path, tensors] : byFile) {
      for (const Tensor* tensor : tensors) checkConvertible(*tensor, keys);
      layOut(addFile(convertedPath(path, false)), std::move(tensors), slots);
    }
    if (keepsShards) addIndex(convertedPath(candidate.file.path, true), slots);
    return slots;
  }

  static void checkConvertible(const Tensor& tensor, std::set<std::string>& keys) {
    if (!tensor.storedAs.empty() || !isSafetensorsType(tensor.type)) {
      refuse(*tensor.source, "'", tensor.name, "' is ", tensor.dtype(),
             ", which cannot be copied to a new safetensors file");
    }
    if (!keys.insert(quoteJson(tensor.name)).second) {
      refuse(*tensor.source, "a safetensors file cannot have another tensor named '", tensor.name,
             "'");
    }
    checkReadableInOrder(tensor);
  }

  // The widest types go first, so that each tensor is aligned.
  void layOut(size_t file, std::vector<const Tensor*> tensors, Slots& slots) {
    std::ranges::sort(tensors, {}, [](const Tensor* tensor) {
      return std::pair(-tensor->bits(), std::string_view(tensor->name));
    });
    std::vector<std::pair<std::string, Shape>> arrays;
    arrays.reserve(tensors.size());
    for (const Tensor* tensor : tensors)
      arrays.emplace_back(tensor->name, Shape{tensor->type, tensor->shape});
    plan_.files[file].head = safetensorsHeaderFor(arrays, true);
    uint64_t offset = plan_.files[file].head.size();
    for (const Tensor* tensor : tensors) {
      slots[tensor->name] = {tensor, {file, std::exchange(offset, offset + denseBytes(*tensor))}};
    }
  }

  void addIndex(const std::string& path, const Slots& slots) {
    const std::filesystem::path folder =
        std::filesystem::path(path).lexically_relative(root_).parent_path();
    uint64_t bytes = 0;
    std::string shards;
    for (const auto& [name, slot] : std::map(slots.begin(), slots.end())) {
      bytes += denseBytes(*slot.stored);
      const std::string shard =
          std::filesystem::path(plan_.files[slot.place.file].path).lexically_relative(folder);
      shards += text(shards.empty() ? "" : ",", "\n    ", quoteJson(name), ": ", quoteJson(shard));
    }
    const size_t index = addFile(path);
    plan_.files[index].head = text("{\n  \"metadata\": {\"total_size\": ", bytes,
                                   "},\n  \"weight_map\": {", shards, "\n  }\n}\n");
  }

  Plan plan_;
  std::shared_ptr<Storage> storage_;
  std::string root_;
  Choice choice_;
  std::set<std::string> paths_;
  std::vector<std::string> passedOver_;  ///< Model files that the search has skipped.
};

}  // namespace

Plan planPruning(const std::shared_ptr<Storage>& storage, const PruneOptions& options) {
  return Planner(storage, options).run();
}

}  // namespace nd4j::cli
