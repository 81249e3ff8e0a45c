#include "checkpoint/checkpoint.h"

#include <unordered_set>

#include "checkpoint/conventions/conventions.h"
#include "checkpoint/names.h"
#include "checkpoint/out_of_memory.h"
#include "checkpoint/shards.h"

namespace nd4j::checkpoint {

namespace {

// What transformers' Trainer, Accelerate and DeepSpeed leave beside a model.
bool isTrainersFile(const SavedName& name) {
  const std::string plain = name.model.substr(0, name.model.find_last_not_of("_0123456789") + 1);
  const bool isNamed = plain.ends_with("_optim_states") ||
                       isAmong(plain, {"optimizer", "scheduler", "scaler", "sampler", "rng_state",
                                       "random_states", "training_args"});
  return isNamed && (name.isPyTorch() || name.ending == ".pkl");
}

// Settings and vocabularies are pickled too. An array's library is named ahead of its elements.
bool mayHoldArrays(const Source& pickle) {
  const std::string start = pickle.read(0, std::min<uint64_t>(pickle.size, 1 << 20));
  return contains(start, "numpy") || contains(start, "torch");
}

// Many files that are no model end in ".bin" or ".pt". Few have these names.
bool isNamedAsModel(const SavedName& name) {
  return name.model.ends_with("pytorch_model") || name.model.ends_with("flax_model") ||
         isAmong(name.ending, {".gguf", ".onnx", ".keras", ".tflite"});
}

// `whyUnread` is empty for a model that can be read. With no format, that is not known.
Verdict judgeModel(const std::shared_ptr<Storage>& storage, const Candidate& candidate,
                   const Format* format, const std::string& whyUnread) {
  const File& file = candidate.file;
  const SavedName name(file.name());
  if (isTrainersFile(name))
    return {nullptr, Skipped{file.path, {}, "a trainer's state, not weights"}};
  const bool isExport =
      format != nullptr ? !isAmong(format->name, {"pytorch", "pickle"}) : !name.isPyTorch();
  if (auto copy = skipAsCopy(storage, file, candidate.neighbours, isExport)) {
    if (whyUnread.empty()) copy->reason += kGiveItsPath;
    return {nullptr, std::move(copy)};
  }
  if (whyUnread.empty()) return {format};
  return {nullptr, Skipped{file.path, {}, whyUnread, Role::kWeight}};
}

void readAlone(const std::shared_ptr<Storage>& storage, Candidate candidate, Contents& contents) {
  candidate.file = storage->status(candidate.file.path);  // the search may be long past
  const Verdict verdict = judge(storage, candidate);
  if (verdict.skipped) contents.skipped.push_back(*verdict.skipped);
  if (verdict.format == nullptr) return;
  try {
    contents.append(readAs(*verdict.format, sourceOf(storage, candidate.file)));
  } catch (const Refusal& refusal) {
    // A file of another kind may happen to begin as an ONNX or a PyTorch file does. Unless it
    // is named, or its name promises a model, failing to read it is no error.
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

// Other threads will read the array. On any other stream their work follows the caller's, but
// cudaStreamPerThread, whose handle is 2, is another stream to each of them.
void finishPerThreadStream(const NDArray& array) {
  if (reinterpret_cast<uintptr_t>(array.device().stream) != 2 || array.isEmpty()) return;
  NDArray(array.buffer(), UINT8, {}, {}, array.device()).e<int>(0);
}

}  // namespace

Verdict judge(const std::shared_ptr<Storage>& storage, const Candidate& candidate) {
  const std::string name = candidate.file.name();
  const Format::Kind promised = promisedBy(name);
  const bool isFound = candidate.origin == Candidate::kFound;
  const auto skip = [&](const char* reason, Role role) {
    return Verdict{nullptr, Skipped{candidate.file.path, {}, reason, role}};
  };

  SharedSource source;
  const Format* format = nullptr;
  try {
    source = sourceOf(storage, candidate.file);
    format = &identify(*source);
  } catch (const Refusal& refusal) {
    if (!isFound || promised == Format::kTensors) throw;
    return promised == Format::kModel ? judgeModel(storage, candidate, nullptr, refusal.cause)
                                      : Verdict{};
  }
  if (candidate.origin == Candidate::kNamed) return {format};
  if (format->kind == Format::kTensors) {
    const bool isLeftOut =
        isFound && candidate.neighbours.hasIndex && format->name == "safetensors";
    return isLeftOut ? skip(kNotIndexed, Role::kWeight) : Verdict{format};
  }
  if (isFound && name.starts_with('.')) return {};
  if (format->name == "pickle" && !mayHoldArrays(*source)) return skip(kNoArrays, Role::kOther);
  if (format->kind == Format::kModel)
    return judgeModel(storage, candidate, format, format->read != nullptr ? "" : format->whyUnread);
  if (promised == Format::kTensors) return {format};
  // An empty ".bin" is too common to stand for anything.
  const bool isStandIn = format->isStandIn && (source->size > 0 || !name.ends_with(".bin"));
  if (promised == Format::kModel && (isStandIn || isNamedAsModel(SavedName(name)))) {
    return judgeModel(storage, candidate, nullptr, format->whyUnread);
  }
  return isFound ? Verdict{} : skip(format->whyUnread, Role::kOther);
}

Contents readCheckpoint(const std::shared_ptr<Storage>& storage, const Candidate& candidate,
                        const std::function<void(const Contents&)>& seeStored) try {
  Contents contents;
  const bool isRead = contents.attempt([&] {
    if (candidate.origin == Candidate::kIndex) {
      contents = readShards(*sourceOf(storage, candidate.file), candidate.shards);
    } else {
      readAlone(storage, candidate, contents);
    }
    if (seeStored) seeStored(contents);
    applyConventions(contents);
  });
  if (!isRead) contents.tensors.clear();
  return contents;
} catch (...) {
  rethrowAt(candidate.file.path);
}

Contents readAll(const std::shared_ptr<Storage>& storage, const std::string& path) {
  Search search = findCandidates(storage, {path});
  const std::vector<Candidate> candidates = std::move(search.candidates);
  Contents contents;
  contents.Remarks::append(std::move(search));
  for (const Candidate& found : candidates) contents.append(readCheckpoint(storage, found));
  return contents;
}

Contents readArrays(const NamedArrays& arrays, bool mayBeTied) {
  Contents contents;
  contents.mayBeTied = mayBeTied;
  std::unordered_set<std::string_view> names;
  for (const auto& [name, array] : arrays) {
    if (!names.insert(name).second) {
      throw Error(NDOPS_BAD_INPUT, text("the name '", name, "' is used twice"));
    }
    finishPerThreadStream(array);
    const auto source = std::make_shared<Source>();
    source->array = std::make_shared<const NDArray>(array);
    source->file.identity = toText(reinterpret_cast<uintptr_t>(array.buffer()));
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
