// The names that transformers and diffusers give to the files of a model.
#pragma once

#include <string>
#include <tuple>

#include "checkpoint/names.h"

namespace nd4j::checkpoint {

/// The model "model" in the variant "fp16" is saved as model.fp16.safetensors; or as
/// model.safetensors.index.fp16.json with shards such as model.fp16-00001-of-00002.safetensors or
/// model-00001-of-00002.fp16.safetensors.
struct SavedName {
  explicit SavedName(std::string name);

  std::string file;
  std::string model;   ///< Without a variant or a shard's numbers.
  std::string ending;  ///< Such as ".safetensors" or ".bin". For an index, that of its shards.
  int variant = 0;     ///< 0 for none. Of several, the one with the least number is preferred.
  bool isIndex = false;
  int shard = 0;   ///< Its number, which most libraries count from 1 and some from 0.
  int shards = 0;  ///< How many there should be, or 0 if it is no shard.

  bool isSafetensors() const { return ending == ".safetensors"; }
  bool isPyTorch() const { return isAmong(ending, {".bin", ".pt", ".pth", ".ckpt"}); }
  bool isShard() const { return shards > 0; }
  /// As Meta and Mistral call a model in their own layout.
  bool isConsolidated() const {
    return model == "consolidated" || model.starts_with("consolidated.");
  }
  /// Whether it is named as transformers' one model, in any framework, or as its consolidated copy.
  bool isMainModel() const {
    return isConsolidated() ||
           isAmong(model, {"model", "pytorch_model", "tf_model", "flax_model", "rust_model"});
  }
  /// Equal for an index and its shards.
  auto save() const { return std::tuple(model, ending, variant); }
  /// The name of another shard of the same save.
  std::string shardName(int number) const;

 private:
  void takePrecision();
  void takeShard();
};

}  // namespace nd4j::checkpoint
