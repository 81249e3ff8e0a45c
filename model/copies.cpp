// A save may be a copy in two ways. It is an alternative if a loader would take it in place of
// another, as with pytorch_model.bin or model.fp16.safetensors, and then its tensors keep their
// names. It is a conversion if another program made it, and then only their sizes are kept.
#include "model/copies.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "model/tensor_name.h"

namespace nd4j::model {
namespace {

// Each one that a candidate has costs a reading of headers.
constexpr size_t kMostOriginals = 4;
constexpr size_t kMostGraphs = 16;

// As transformers names a model in TensorFlow, Flax or Rust.
bool isForeign(const SavedName& name) {
  return isAmong(name.suffix, {".h5", ".msgpack", ".ot"}) && name.plainStem() != name.stem;
}

bool hasAlternatives(const SavedName& name) {
  return name.isSafetensors() || name.suffix == ".bin" || isForeign(name);
}

// Of alternatives, a loader takes the one with the least.
auto preferenceOf(const Save& save) {
  const SavedName name(save.file.name());
  return std::tuple(isForeign(name), !name.variant.empty(), !name.isSafetensors(),
                    name.variantRank(), save.form == Save::kShards);
}

// Meta and Mistral keep a model in their own layout as "consolidated", or under "original/".
bool isConversion(const File& file) {
  const SavedName name(file.name());
  if (formatNamedBy(name.file).is(Format::kExport) || isForeign(name)) return true;
  return (name.isSafetensors() || name.isPyTorch()) &&
         (name.stem == "consolidated" || name.stem.starts_with("consolidated.") ||
          text("/", besidePath(file.path, "")).ends_with("/original/"));
}

// The revisions of a Hugging Face cache count as one folder, as each format may be in another.
std::string folderKeyOf(const File& file) {
  std::string folder = besidePath(file.path, "");
  if (const size_t at = folder.rfind("snapshots/"); at != std::string::npos) {
    const size_t revision = folder.find('/', at) + 1;
    folder.erase(revision, folder.find('/', revision) + 1 - revision);
  }
  return folder;
}

class Folder {
 public:
  void add(Candidate& candidate) {
    const SavedName name(candidate.file.name());
    if (hasAlternatives(name)) alternatives_[name.plainStem()].push_back(&candidate);
    if (formatNamedBy(name.file).is(Format::kGraph)) graphs_.push_back(&candidate.file);
    if ((name.isSafetensors() || name.isPyTorch()) && !name.isTrainers() &&
        !isConversion(candidate.file)) {
      models_[name.hasLoadersStem() ? "" : name.stem].push_back(&candidate);
    }
  }

  void linkAlternatives() {
    for (const auto& [stem, saves] : alternatives_) {
      auto best = preferenceOf(*saves[0]);
      for (const Candidate* each : saves) best = std::min(best, preferenceOf(*each));
      if (std::get<0>(best) || std::get<3>(best) == SavedName::kOtherVariant) continue;
      std::vector<Save> originals;
      for (const Candidate* each : saves) {
        if (preferenceOf(*each) == best && originals.size() < kMostOriginals)
          originals.push_back(*each);
      }
      for (Candidate* each : saves) {
        if (preferenceOf(*each) != best) each->originals = originals;
      }
    }
  }

  /// Tries the model of the same stem, the one that a loader takes, or the only one. Returns
  /// whether the folder has any model.
  bool linkConversion(Candidate& conversion) const {
    auto found = models_.find(SavedName(conversion.file.name()).stem);
    if (found == models_.end()) found = models_.size() == 1 ? models_.begin() : models_.find("");
    for (size_t k = 0; found != models_.end() && k < found->second.size(); ++k) {
      const Candidate& model = *found->second[k];
      if (model.originals.empty() && conversion.originals.size() < kMostOriginals)
        conversion.originals.push_back(model);
    }
    return !models_.empty();
  }

  void linkGraphs(Candidate& data) const {
    for (const File* graph : graphs_) {
      if (graphs_.size() <= kMostGraphs || data.file.path.starts_with(graph->path))
        data.graphs.push_back(*graph);
    }
  }

 private:
  std::map<std::string, std::vector<Candidate*>> alternatives_;
  std::map<std::string, std::vector<const Candidate*>> models_;  ///< A loader's are under "".
  std::vector<const File*> graphs_;
};

// A tensor, whether it is read or skipped.
struct Entry {
  std::vector<std::string_view> names;
  const Lengths* shape;  ///< Null if it is not known.
  Role role;
};

std::vector<Entry> entriesOf(const Contents& contents) {
  std::vector<Entry> entries;
  const auto add = [&](const auto& item, const Lengths* shape) {
    if (!item.place.isOfModel()) return;
    entries.push_back({{item.aliases.begin(), item.aliases.end()}, shape, item.role});
    entries.back().names.push_back(item.name);
  };
  for (const Tensor& tensor : contents.tensors) add(tensor, &tensor.shape);
  for (const Skipped& each : contents.skipped) {
    if (!each.name.empty()) add(each, each.shape ? &*each.shape : nullptr);
  }
  return entries;
}

// Releases of one library differ in the buffers that they save, and safetensors has only one of two
// tied tables. So only a model without any matrix is held to all its tensors.
bool hasSameNames(const std::vector<Entry>& copy, const std::vector<Entry>& original) {
  std::unordered_map<std::string_view, const Lengths*> shapes;
  std::set<Lengths> tables;
  for (const Entry& each : original) {
    for (const std::string_view name : each.names) shapes[name] = each.shape;
    if (each.role == Role::kEmbedding && each.shape != nullptr) tables.insert(*each.shape);
  }
  const bool hasMatrix = std::ranges::count(copy, Role::kOther, &Entry::role) < std::ssize(copy);
  return std::ranges::all_of(copy, [&](const Entry& each) {
    if (each.role == Role::kOther && hasMatrix) return true;
    if (each.role == Role::kEmbedding && each.shape != nullptr && tables.contains(*each.shape))
      return true;
    return std::ranges::any_of(each.names, [&](std::string_view name) {
      const auto found = shapes.find(name);
      return found != shapes.end() &&
             (found->second == nullptr || each.shape == nullptr || *found->second == *each.shape);
    });
  });
}

// The weights pair off by their numbers of elements. An exporter leaves out what its outputs do not
// need, such as a pooler, but no layer of the numbered blocks.
bool hasSameSizes(const std::vector<Entry>& copy, const std::vector<Entry>& original) {
  std::multiset<int64_t> unpaired;
  std::set<int64_t> copysTables;
  std::set<int64_t> originalsTables;
  std::vector<int64_t> inBlocks;
  std::vector<int64_t> outside;
  for (const std::vector<Entry>* side : {&copy, &original}) {
    for (const Entry& each : *side) {
      if (each.role == Role::kOther) continue;
      if (each.shape == nullptr) return false;
      const int64_t size = elementsOf(*each.shape);
      if (each.role == Role::kEmbedding) {
        (side == &copy ? copysTables : originalsTables).insert(size);
      } else if (side == &copy) {
        unpaired.insert(size);
      } else {
        (TensorName(each.names.back()).isInBlock() ? inBlocks : outside).push_back(size);
      }
    }
  }
  // One side may take a head for a weight, and the other for an embedding.
  const auto pairOff = [&](int64_t size) {
    return unpaired.extract(size) || copysTables.contains(size);
  };
  if (unpaired.empty() || !std::ranges::all_of(inBlocks, pairOff)) return false;
  if (std::ranges::count_if(outside, pairOff) < std::ssize(outside) && inBlocks.empty())
    return false;
  return std::ranges::all_of(unpaired,
                             [&](int64_t size) { return originalsTables.contains(size); });
}

}  // namespace

void findOriginals(std::span<Candidate> candidates) {
  std::unordered_map<std::string, Folder> folders;
  for (Candidate& each : candidates) folders[folderKeyOf(each.file)].add(each);
  for (auto& [key, folder] : folders) folder.linkAlternatives();
  for (Candidate& each : candidates) {
    std::string key = folderKeyOf(each.file);
    if (each.form == Save::kAlone && promisedBy(each.file.name()) == Format::kModel)
      folders.at(key).linkGraphs(each);
    // A conversion is of a model in its own folder, or in the nearest one above that has any.
    for (bool isDone = !isConversion(each.file) || !each.originals.empty(); !isDone;) {
      const auto folder = folders.find(key);
      isDone = (folder != folders.end() && folder->second.linkConversion(each)) || key.empty();
      key = besidePath(key.substr(0, key.size() - 1), "");
    }
  }
}

bool isCopy(const Candidate& candidate, const Contents* own, const Contents& original) {
  const SavedName name(candidate.file.name());
  const SavedName originals(candidate.originals[0].file.name());
  const bool isAlternative =
      hasAlternatives(name) && name.plainStem() == originals.plainStem() &&
      folderKeyOf(candidate.file) == folderKeyOf(candidate.originals[0].file);
  if (own == nullptr) return isAlternative;
  const std::vector<Entry> copy = entriesOf(*own);
  const std::vector<Entry> model = entriesOf(original);
  return (isAlternative && hasSameNames(copy, model)) ||
         (isConversion(candidate.file) && hasSameSizes(copy, model));
}

}  // namespace nd4j::model
