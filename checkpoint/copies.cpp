// transformers and diffusers save a variant of "model" as model.fp16.safetensors; or as
// model.safetensors.index.fp16.json with model.fp16-00001-of-00002.safetensors, or with
// model-00001-of-00002.fp16.safetensors. Mistral adds consolidated.safetensors, or an index of
// that.
#include "checkpoint/copies.h"

#include <algorithm>

#include "checkpoint/shards.h"

namespace nd4j::checkpoint {
namespace {

// Of several, the first counts.
constexpr std::string_view kPrecisions[] = {"", ".fp32", ".bf16", ".fp16", ".fp8"};

struct Name {
  Name(const std::string& whole, std::string_view format) : file(whole) {
    const size_t ending = whole.rfind(format);
    model = whole.substr(0, ending);
    const bool isIndex = isShardIndex(whole);
    if (isIndex) {
      const size_t variant = ending + text(format, ".index").size();
      model += whole.substr(variant, whole.rfind('.') - variant);
    }
    takePrecision();
    if (const size_t of = model.rfind("-of-"); !isIndex && of != std::string::npos && of > 0) {
      const size_t dash = model.rfind('-', of - 1);
      const bool isShard = dash != std::string::npos &&
                           model.find_first_not_of("0123456789", dash + 1) == of &&
                           model.find_first_not_of("0123456789", of + 4) == std::string::npos;
      if (isShard) model.resize(dash);
    }
    if (precision == 0) takePrecision();
  }

  void takePrecision() {
    for (size_t k = 1; k < std::size(kPrecisions) && precision == 0; ++k) {
      if (!model.ends_with(kPrecisions[k])) continue;
      model.resize(model.size() - kPrecisions[k].size());
      precision = k;
    }
  }

  std::string file;
  std::string model;
  size_t precision = 0;
};

void addCopies(const std::vector<std::string>& names, std::string_view format,
               std::map<std::string, std::string>& copies) {
  std::vector<Name> all;
  for (const std::string& name : names) {
    const bool isOwn = isShardIndex(name) ? name.find(text(format, ".index.")) != std::string::npos
                                          : name.ends_with(format);
    if (isOwn && !name.starts_with('.')) all.emplace_back(name, format);
  }
  // A model goes by its index, if it has one.
  const auto rankOf = [](const Name* name) {
    return std::pair(name->precision, !isShardIndex(name->file));
  };
  std::map<std::string, const Name*> originals;
  for (const Name& name : all) {
    const Name*& original = originals[name.model];
    if (original == nullptr || rankOf(&name) < rankOf(original)) original = &name;
  }

  const auto model = originals.find("model");
  for (const Name& name : all) {
    if (name.model.starts_with("consolidated") && model != originals.end()) {
      copies[name.file] = "a consolidated copy of " + model->second->file;
    } else if (const Name& original = *originals[name.model]; original.precision < name.precision) {
      copies[name.file] = "a variant of " + original.file;
    }
  }
}

}  // namespace

std::map<std::string, std::string> findCopies(const std::vector<std::string>& names) {
  std::map<std::string, std::string> copies;
  for (const char* format : {".safetensors", ".bin"}) addCopies(names, format, copies);
  return copies;
}

}  // namespace nd4j::checkpoint
