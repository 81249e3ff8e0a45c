#include "checkpoint/checkpoint.h"

#include <unordered_set>

#include "checkpoint/conventions/conventions.h"
#include "checkpoint/names.h"
#include "checkpoint/shards.h"

namespace nd4j::checkpoint {

namespace {

// What transformers' Trainer, Accelerate and DeepSpeed leave beside a model.
bool isTrainersFile(const std::string& name) {
  const std::string stem = stemOf(name);
  const std::string plain = stem.substr(0, stem.find_last_not_of("_0123456789") + 1);
  return plain == "optimizer" || plain == "scheduler" || plain == "scaler" ||
         plain == "rng_state" || plain == "random_states" || plain == "training_args" ||
         plain.ends_with("_optim_states");
}

Verdict judgeModel(const Format& format, const Candidate& candidate) {
  const std::string& path = candidate.file.path;
  if (candidate.isBesideSafetensors) {
    return {nullptr, Skipped{path, {}, kBesideSafetensors}};
  }
  if (isTrainersFile(candidate.file.name())) {
    return {nullptr, Skipped{path, {}, "a trainer's state, not weights"}};
  }
  if (format.read != nullptr) return {&format};
  return {nullptr, Skipped{path, {}, format.whyUnread, Role::kWeight}};
}

void readAlone(const std::shared_ptr<Storage>& storage, Candidate candidate, Contents& contents) {
  candidate.file = storage->status(candidate.file.path);  // the search may be long past
  const Verdict verdict = judge(storage, candidate);
  if (verdict.skipped) contents.skipped.push_back(*verdict.skipped);
  if (verdict.format == nullptr) return;
  try {
    contents.append(readAs(*verdict.format, sourceOf(storage, candidate.file)));
  } catch (const Refusal& refusal) {
    // Other formats begin as ONNX and PyTorch do, and a folder may have those too.
    if (candidate.origin == Candidate::kNamed || verdict.format->kind != Format::kModel ||
        promisedBy(candidate.file.name()) != Format::kOther) {
      throw;
    }
    contents.skipped.push_back({candidate.file.path, {}, refusal.cause, Role::kWeight});
  }
  contents.files.push_back(candidate.file);
  if (candidate.origin == Candidate::kNamed && contents.tensors.empty() &&
      contents.skipped.empty()) {
    contents.notices.push_back(text(candidate.file.path, ": it holds no tensor"));
  }
}

}  // namespace

Verdict judge(const std::shared_ptr<Storage>& storage, const Candidate& candidate) {
  const std::string name = candidate.file.name();
  const Format::Kind promised = promisedBy(name);
  const bool isFound = candidate.origin == Candidate::kFound;
  const auto skip = [&](std::string reason, bool isUnseen) {
    return Verdict{
        nullptr,
        Skipped{
            candidate.file.path, {}, std::move(reason), isUnseen ? Role::kWeight : Role::kOther}};
  };
  const bool isCopy = candidate.isBesideSafetensors;

  const Format* format = nullptr;
  try {
    format = &identify(*sourceOf(storage, candidate.file));
  } catch (const Refusal& refusal) {
    if (!isFound || promised == Format::kTensors) throw;
    return promised == Format::kModel ? skip(refusal.cause, !isCopy) : Verdict{};
  }
  if (candidate.origin == Candidate::kNamed) return {format};
  if (format->kind == Format::kTensors) {
    const bool isLeftOut = isFound && candidate.isBesideIndex && format->name == "safetensors";
    return isLeftOut ? skip(kNotIndexed, true) : Verdict{format};
  }
  if (isFound && name.starts_with('.')) return {};
  if (format->kind == Format::kModel) return judgeModel(*format, candidate);
  if (promised == Format::kTensors) return {format};
  // What a failed download leaves in a model's place.
  const bool isStandIn = promised == Format::kModel && format->name == "lfs";
  return isStandIn || !isFound ? skip(format->whyUnread, isStandIn && !isCopy) : Verdict{};
}

Contents readCheckpoint(const std::shared_ptr<Storage>& storage, const Candidate& candidate) {
  Contents contents;
  const bool isRead = contents.attempt([&] {
    if (candidate.origin == Candidate::kIndex) {
      contents = readShards(*sourceOf(storage, candidate.file), candidate.shards);
    } else {
      readAlone(storage, candidate, contents);
    }
    applyConventions(contents);
  });
  if (!isRead) contents.tensors.clear();
  return contents;
}

Contents readArrays(const NamedArrays& arrays) {
  Contents contents;
  std::unordered_set<std::string_view> names;
  for (const auto& [name, array] : arrays) {
    if (array.device().kind != Device::CPU) {
      throw Error(NDOPS_BAD_INPUT,
                  text("'", name, "' is on ", array.device(), "; a report needs it on the CPU"));
    }
    if (!names.insert(name).second) {
      throw Error(NDOPS_BAD_INPUT, text("the name '", name, "' is used twice"));
    }
    const auto source = std::make_shared<Source>();
    source->array = std::make_shared<const NDArray>(array);
    contents.tensors.push_back({name,
                                array.dataType(),
                                {array.lengths().begin(), array.lengths().end()},
                                {array.strides().begin(), array.strides().end()},
                                source});
  }
  if (!contents.attempt([&] { applyConventions(contents); })) contents.tensors.clear();
  return contents;
}

}  // namespace nd4j::checkpoint
