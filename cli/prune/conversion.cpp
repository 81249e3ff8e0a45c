#include "cli/prune/conversion.h"

#include <filesystem>

#include "checkpoint/formats/json.h"
#include "checkpoint/formats/safetensors.h"
#include "checkpoint/shards.h"
#include "cli/prune/pieces.h"
#include "report/findings.h"

namespace nd4j::cli {
namespace {

using namespace model;
namespace fs = std::filesystem;

class Conversion {
 public:
  Conversion(Plan& plan, const Candidate& candidate, const Contents& stored)
      : plan_(plan), path_(candidate.file.path), stored_(stored) {
    const bool keepsShards = plan.isFolder && candidate.form == Save::kIndexed;
    std::map<std::string, std::vector<const Tensor*>> byFile;
    for (const Tensor& tensor : stored.tensors) {
      if (tensor.place.standing == Place::kOptimiser) continue;
      check(tensor);
      byFile[keepsShards ? tensor.file() : path_].push_back(&tensor);
    }
    for (auto& [path, tensors] : byFile) {
      // The parts of a split GGUF model become one file, which must not be named as a part.
      const SavedName name(File{path}.name());
      const bool isMerged = name.isShard() && stored.files.size() > byFile.size();
      const std::string own = isMerged ? besidePath(path, name.stem + name.suffix) : path;
      layOut(plan.addFile(convertedPath(own), path), std::move(tensors));
    }
    if (keepsShards) addIndex();
    sayWhatIsLeftOut();
  }

  /// A weight with a mask is written in place of its stored values, and the mask stays as it was.
  void add(Tensor chosen) {
    const bool isJoined = chosen.encoding == Encoding::kMasked && !stored_.isInterpreted;
    std::vector<std::string> names = chosen.aliases;
    names.push_back(chosen.name);
    List<Target, 1> places;
    for (const std::string& name : names) {
      const auto slot = slots_.extract(isJoined ? name + "_orig" : name);
      if (!slot) refuse(*chosen.source, "the name '", name, "' is used twice");
      places.push_back(slot.mapped().places[0]);
    }
    plan_.pruned.push_back({std::move(chosen), std::move(places)});
  }

  void finish() {
    for (auto& entry : slots_) plan_.converted.push_back(std::move(entry.second));
  }

 private:
  void check(const Tensor& tensor) {
    if (!tensor.storedAs.empty() || !isSafetensorsType(tensor.type)) {
      refuse(*tensor.source, "'", tensor.name, "' is ", tensor.dtype(),
             ", which cannot be copied to a new safetensors file");
    }
    if (!keys_.insert(quoteJson(tensor.name)).second) {
      refuse(*tensor.source, "a safetensors file cannot have another tensor named '", tensor.name,
             "'");
    }
    checkReadableInOrder(tensor);
  }

  // The widest types go first, so that each tensor is aligned.
  void layOut(size_t file, std::vector<const Tensor*> tensors) {
    std::ranges::sort(tensors, {}, [](const Tensor* tensor) {
      return std::pair(-tensor->bits(), std::string_view(tensor->name));
    });
    std::vector<std::pair<std::string, Shape>> arrays;
    arrays.reserve(tensors.size());
    for (const Tensor* tensor : tensors) {
      arrays.emplace_back(tensor->name, Shape{tensor->type, tensor->shape});
    }
    plan_.files[file].head = safetensorsHeaderFor(arrays, true);
    for (uint64_t offset = plan_.files[file].head.size(); const Tensor* tensor : tensors) {
      slots_.emplace(tensor->name, PlannedTensor{*tensor, {{file, offset}}});
      offset += denseBytes(*tensor);
    }
  }

  void addIndex() {
    const size_t index = plan_.addFile(convertedPath(path_), path_);
    const fs::path folder = fs::path(plan_.files[index].path).parent_path();
    uint64_t bytes = 0;
    std::string shards;
    for (const auto& [name, slot] : slots_) {
      bytes += denseBytes(slot.tensor);
      const std::string shard =
          fs::path(plan_.files[slot.places[0].file].path).lexically_relative(folder);
      shards += text(shards.empty() ? "" : ",", "\n    ", quoteJson(name), ": ", quoteJson(shard));
    }
    plan_.files[index].head = text("{\n  \"metadata\": {\"total_size\": ", bytes,
                                   "},\n  \"weight_map\": {", shards, "\n  }\n}\n");
  }

  void sayWhatIsLeftOut() {
    for (const Skipped& skipped : stored_.skipped) {
      if (!skipped.place.isOfModel()) continue;
      plan_.notices.push_back(
          text(report::placeOf(skipped.file, skipped.name), " is left out: ", skipped.reason));
    }
    std::set<std::string> beside;
    bool turnsAxis = false;
    for (const Tensor& tensor : stored_.tensors) {
      if (!tensor.place.isOfModel()) beside.insert(tensor.name.substr(0, tensor.name.find('.')));
      turnsAxis |= tensor.inputAxis == 0;
    }
    if (!beside.empty()) {
      plan_.notices.push_back(text(
          path_, ": what it holds beside the model is left out: ", report::firstOf(beside, 4)));
    }
    if (!stored_.isInterpreted) return;
    plan_.notices.push_back(
        text(path_, ": only its tensors are saved, not its graph or its metadata",
             turnsAxis ? "; a report on the result needs --nm-axis 0 for [in, out] weights" : ""));
  }

  Plan& plan_;
  const std::string& path_;
  const Contents& stored_;
  std::set<std::string> keys_{quoteJson("__metadata__")};
  std::map<std::string, PlannedTensor> slots_;  ///< The tensors that nothing is to write yet.
};

}  // namespace

std::string convertedPath(const std::string& path) {
  std::string name = File{path}.name();
  if (name.starts_with("pytorch_model")) name.erase(0, name.find("model"));
  if (!isShardIndex(name)) return besidePath(path, stemOf(name) + ".safetensors");
  if (const size_t at = name.rfind(".bin.index."); at != std::string::npos)
    name.replace(at, 4, ".safetensors");
  return besidePath(path, name);
}

void addConversion(Plan& plan, const Candidate& candidate, const Contents& stored,
                   std::vector<Tensor> chosen) {
  Conversion conversion(plan, candidate, stored);
  for (Tensor& tensor : chosen) conversion.add(std::move(tensor));
  conversion.finish();
}

}  // namespace nd4j::cli
