#include "cli/prune/plan.h"

#include <filesystem>

#include "cli/prune/choice.h"
#include "cli/prune/companions.h"
#include "cli/prune/conversion.h"
#include "model/reading.h"

namespace nd4j::cli {
namespace {

using namespace model;

bool isNumpy(const Candidate& candidate) {
  return candidate.file.path.ends_with(".npy") || candidate.file.path.ends_with(".npz");
}

class Planner {
 public:
  Planner(std::shared_ptr<Storage> storage, const PruneOptions& options)
      : storage_(std::move(storage)), options_(options), choice_(options, plan_.notices) {
    const File::Kind kind = storage_->status(options.input).kind;
    plan_.root = options.input;
    plan_.isFolder = kind == File::kFolder || kind == File::kLinkToFolder;
  }

  Plan run() {
    Search search = findCandidates(storage_, {plan_.root});
    heed(search);
    choice_.checkSkipped(search.skipped);
    // NumPy files beside a model are its data, such as a speech model's filters.
    const bool hasModel = std::ranges::any_of(search.candidates, [](const Candidate& each) {
      return !isNumpy(each) &&
             (each.form == Save::kIndexed || promisedBy(each.file.name()) != Format::kOther);
    });
    for (const Candidate& candidate : search.candidates) {
      if (hasModel && isNumpy(candidate) && options_.settings.include.empty()) continue;
      addCheckpoint(candidate);
    }
    choice_.finish(plan_.pruned.size());
    if (plan_.isFolder) addCompanions(plan_, storage_, copies_);
    return std::move(plan_);
  }

 private:
  void heed(const Remarks& remarks) {
    if (!remarks.refusals.empty()) throw Refusal(remarks.refusals.front());
    plan_.notices.insert(plan_.notices.end(), remarks.notices.begin(), remarks.notices.end());
    for (const Skipped& skipped : remarks.skipped) {
      const bool isCopy = skipped.why == Skipped::kCopy || skipped.why == Skipped::kTraining;
      if (isCopy) copies_.push_back(storage_->status(skipped.file));
    }
  }

  void addCheckpoint(const Candidate& candidate) {
    std::optional<Contents> toConvert;
    Contents contents = readCheckpoint(storage_, candidate, [&](const Contents& stored) {
      const auto isSafetensors = [&](const File& file) {
        return identify(*sourceOf(storage_, file)).is(Format::kStandard);
      };
      const bool merges = candidate.form == Save::kIndexed && !plan_.isFolder;
      if (merges || !std::ranges::all_of(stored.files, isSafetensors)) toConvert = stored;
    });
    heed(contents);
    std::map<std::string, File> files;
    if (candidate.form == Save::kIndexed) files.emplace(candidate.file.path, candidate.file);
    for (const File& file : contents.files) files.emplace(file.path, file);
    for (const auto& entry : files) plan_.inputs.push_back(entry.second);

    choice_.apply(contents);
    if (toConvert && !contents.tensors.empty()) {
      addConversion(plan_, candidate, *toConvert, std::move(contents.tensors));
    } else if (plan_.isFolder || !contents.tensors.empty()) {
      addCopies(files, std::move(contents.tensors));
    }
    const size_t begin = plan_.checkpoints.empty() ? 0 : plan_.checkpoints.back().end;
    if (plan_.pruned.size() > begin)
      plan_.checkpoints.push_back({candidate.file.path, plan_.pruned.size()});
  }

  // A weight with a mask is written over its stored values, and the mask stays as it was.
  void addCopies(const std::map<std::string, File>& files, std::vector<Tensor> chosen) {
    std::map<std::string, size_t> indexOf;
    for (const auto& [path, file] : files) indexOf[path] = plan_.addCopy(sourceOf(storage_, file));
    if (plan_.pruned.empty()) plan_.pruned.reserve(chosen.size());
    for (Tensor& tensor : chosen) {
      const Tensor& stored = tensor.parts.empty() ? tensor : tensor.parts[0];
      const Target place{indexOf.at(stored.file()), stored.offset};
      plan_.files[place.file].replaced[place.offset] = place.offset + stored.bytes();
      plan_.pruned.push_back({std::move(tensor), {place}});
    }
  }

  Plan plan_;
  std::shared_ptr<Storage> storage_;
  const PruneOptions& options_;
  Choice choice_;
  std::vector<File> copies_;  ///< What the search took for a copy of a model, or a trainer's state.
};

}  // namespace

size_t Plan::addFile(const std::string& path, const std::string& origin) {
  std::string own;
  if (isFolder) own = std::filesystem::path(path).lexically_relative(root);
  if (!paths_.insert(own).second) {
    throw Refusal(
        path, "two files of the folder would be saved under this name; prune them one at a time");
  }
  files.push_back({std::move(own), origin});
  return files.size() - 1;
}

size_t Plan::addCopy(SharedSource original) {
  const size_t index = addFile(original->file.path, original->file.path);
  files[index].original = std::move(original);
  return index;
}

Plan planPruning(const std::shared_ptr<Storage>& storage, const PruneOptions& options) {
  return Planner(storage, options).run();
}

}  // namespace nd4j::cli
