// The names that transformers and diffusers give to the files of a model.
#pragma once

#include <string>
#include <tuple>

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
  int shard = 0;   ///< From 1, or 0 if it is no shard.
  int shards = 0;  ///< How many there should be.

  bool isSafetensors() const { return ending == ".safetensors"; }
  /// Equal for an index and its shards.
  auto save() const { return std::tuple(model, ending, variant); }
  /// The name of another shard of the same save.
  std::string shardName(int number) const;

 private:
  void takePrecision();
  void takeShard();
};

}  // namespace nd4j::checkpoint
