// A shard index, and the checkpoint that it makes of several files.
#pragma once

#include <set>
#include <unordered_map>

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// "model.safetensors.index.json" or "pytorch_model.bin.index.json"; or a variant's, such as
/// "model.safetensors.index.fp16.json".
bool isShardIndex(std::string_view name);

struct ShardIndex {
  /// Refuses anything but an index.
  explicit ShardIndex(const Source& source);

  std::set<std::string> shards;  ///< Paths within the index's folder.
  std::unordered_map<std::string, const std::string*> shardOf;  ///< By the tensor's name.

  ShardIndex(const ShardIndex&) = delete;
  ShardIndex& operator=(const ShardIndex&) = delete;
};

/// Without an index, a shard's name says how many others there are. Gives one entry for each save
/// that lacks some.
std::vector<Skipped> findMissingShards(const std::vector<File>& files);

/// What some of an index's shards hold, as it is stored. A tensor counts only in the shard that the
/// index gives it to, and it is an error if it is not there. A shard that cannot be read is left
/// out.
Contents readShards(const Source& index, const std::vector<std::string>& shards);

}  // namespace nd4j::checkpoint
