// What a pruned model is to consist of, worked out from headers alone, so that whatever must be
// refused is refused before anything is written.
//
// A safetensors file is copied, header and all, with other bytes where its pruned tensors lie.
// conversion.h is for other formats.
#pragma once

#include <set>

#include "checkpoint/tensor.h"
#include "cli/prune/options.h"

namespace nd4j::cli {

struct PlannedFile {
  std::string path;    ///< Within the output folder; empty if the output is one file.
  std::string origin;  ///< The input file that it stands for, whose permissions it gets.
  std::string head{};  ///< What a new file starts with.
  checkpoint::SharedSource original{};      ///< Or the file that it is a copy of,
  std::map<uint64_t, uint64_t> replaced{};  ///< but for the bytes from each key up to its value.
  std::optional<size_t> sameAs{};           ///< Or an earlier file, of which it is a hard link.
};

/// Where a tensor's elements go, in row-major order.
struct Target {
  size_t file;
  uint64_t offset;
};

struct PlannedTensor {
  checkpoint::Tensor tensor;
  List<Target, 1> places;  ///< Tied weights have several.
};

/// A checkpoint that has tensors to prune. They end at this index of Plan::pruned.
struct PlannedCheckpoint {
  std::string path;
  size_t end;
};

struct Plan {
  /// `path` is what the file would be called in the input folder. Refuses one that is taken.
  size_t addFile(const std::string& path, const std::string& origin);
  size_t addCopy(checkpoint::SharedSource original);

  std::string root;
  bool isFolder = false;
  std::vector<PlannedFile> files;
  std::vector<std::string> emptyFolders;
  std::vector<PlannedTensor> pruned;     ///< In the report's order.
  std::vector<PlannedTensor> converted;  ///< The other tensors of new files.
  std::vector<PlannedCheckpoint> checkpoints;
  std::vector<checkpoint::File> inputs;  ///< Every file that is read, as it was before.
  std::vector<std::string> notices;

 private:
  std::set<std::string> paths_;
};

/// Throws a Refusal, or for a selection of nothing std::invalid_argument.
Plan planPruning(const std::shared_ptr<checkpoint::Storage>& storage, const PruneOptions& options);

}  // namespace nd4j::cli
