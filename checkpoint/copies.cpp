#include "checkpoint/copies.h"

#include <algorithm>

#include "checkpoint/formats/format.h"
#include "checkpoint/names.h"
#include "checkpoint/shards.h"

namespace nd4j::checkpoint {
namespace {

using Model = std::pair<const std::string, SavedName>;

// What transformers calls one model in PyTorch, TensorFlow, Flax and Rust; and what Meta and
// Mistral call it.
bool isMainModel(const std::string& model) {
  return model == "model" || model == "pytorch_model" || model == "tf_model" ||
         model == "flax_model" || model == "rust_model" || model == "consolidated" ||
         model.starts_with("consolidated.");
}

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

// The names in an index or in a model's file, each with its role.
std::map<std::string, Role> rolesIn(const Source& source) {
  std::map<std::string, Role> roles;
  if (isShardIndex(source.file.name())) {
    const ShardIndex index(source);
    for (const auto& listed : index.shardOf) roles[listed.first] = roleOfMatrix(listed.first);
    return roles;
  }
  Contents contents = readAs(identify(source), std::make_shared<const Source>(source));
  for (Tensor& tensor : contents.tensors) {
    guessRole(tensor);
    if (tensor.standing == Standing::kModel) roles[tensor.name] = tensor.role;
  }
  for (const Skipped& skipped : contents.skipped) roles[skipped.name] = skipped.role;
  return roles;
}

}  // namespace

Originals::Originals(const std::vector<File>& files, const Originals& above)
    : hasSafetensors_(above.hasSafetensors_),
      own_(modelsOf(files, ".safetensors")),
      main_(above.main_),
      original_(above.original_) {
  if (!own_.empty()) {
    hasSafetensors_ = true;
    const auto main = own_.contains("model")
                          ? own_.find("model")
                          : std::ranges::find_if(own_, isMainModel, &Model::first);
    main_ = main != own_.end() ? main->second.file : "";
    const std::string& name = own_.size() == 1 ? own_.begin()->second.file : main_;
    original_ = name.empty() ? "" : besidePath(files[0].path, name);
  } else if (const auto bins = modelsOf(files, ".bin");
             !hasSafetensors_ && bins.contains("pytorch_model")) {
    main_ = bins.at("pytorch_model").file;
  }
}

Company Originals::companyOf(const SavedName& name) const {
  Company company{.hasSafetensors = hasSafetensors_, .original = original_};
  // In a folder below, these two names are often those of another model, such as a head.
  const bool isCommon = name.model == "model" || name.model == "pytorch_model";
  if (const auto same = own_.find(name.model); same != own_.end()) {
    company.namesake = same->second.file;
  } else if (isMainModel(name.model) && (!isCommon || !own_.empty())) {
    company.namesake = main_;
  }
  return company;
}

std::map<std::string, std::string> findCopies(const std::vector<File>& files) {
  std::map<std::string, std::string> copies;
  for (const char* ending : {".safetensors", ".bin"}) {
    const std::map<std::string, SavedName> models = modelsOf(files, ending);
    for (const File& file : files) {
      const SavedName name(file.name());
      if (name.ending != ending) continue;
      if (name.model.starts_with("consolidated") && isMainModel(name.model) &&
          models.contains("model")) {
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
    const std::map<std::string, Role> known =
        rolesIn(*sourceOf(storage, storage->status(original)));
    const std::map<std::string, Role> own = rolesIn(*sourceOf(storage, copy));
    // An output head that is tied to the embedding is in one format, and not in the other.
    isCopy = std::ranges::all_of(own, [&](const auto& each) {
      return each.second == Role::kOther || known.contains(each.first) ||
             each.first == "lm_head.weight";
    });
  });
  return isCopy;
}

std::optional<Skipped> skipAsCopy(const std::shared_ptr<Storage>& storage, const File& file,
                                  const Company& company, bool isExport) {
  const char* const wayOut = "; give its path to report on it";
  if (!company.namesake.empty()) {
    return Skipped{file.path, {}, text("taken for another copy of ", company.namesake, wayOut)};
  }
  if (!company.hasSafetensors) return std::nullopt;
  const bool isCopy =
      isExport ? !File{company.original}.name().starts_with("adapter_")
               : !company.original.empty() && holdsNoOtherWeight(storage, file, company.original);
  if (isCopy)
    return Skipped{
        file.path, {}, text("taken for another copy of the safetensors weights", wayOut)};
  return Skipped{
      file.path,
      {},
      text("not read beside safetensors files, though it may hold other weights", wayOut),
      Role::kWeight};
}

}  // namespace nd4j::checkpoint
