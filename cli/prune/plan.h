// What a pruned model is to consist of, worked out from headers alone, so that whatever must be
// refused is refused before anything is written.
//
// A safetensors file is copied, header and all, with other bytes where its pruned tensors lie. A
// file of another format becomes a safetensors file with the same tensors under the same names.
#pragma once

#include "checkpoint/tensor.h"
#include "cli/prune/options.h"

namespace nd4j::cli {

struct PlannedFile {
  std::string path;    ///< Within the output folder; empty if the output is one file.
  std::string head{};  ///< What a new file starts with.
  checkpoint::SharedSource original{};      ///< Or the file that it is a copy of,
  std::map<uint64_t, uint64_t> replaced{};  ///< but for the bytes from each key up to its value.
};

/// Where a tensor's elements go, in row-major order.
struct Place {
  size_t file;
  uint64_t offset;
};

struct PlannedTensor {
  checkpoint::Tensor tensor;
  std::vector<Place> places;  ///< Tied weights have several.
};

struct Plan {
  bool isFolder = false;
  std::vector<PlannedFile> files;
  std::vector<PlannedTensor> pruned;     ///< In the report's order.
  std::vector<PlannedTensor> converted;  ///< The other tensors of new files.
  std::vector<checkpoint::File> inputs;  ///< Every file that is read, as it was before.
  std::vector<std::string> notices;
};

/// Throws a Refusal, or for a selection of nothing std::invalid_argument.
Plan planPruning(const std::shared_ptr<checkpoint::Storage>& storage, const PruneOptions& options);

}  // namespace nd4j::cli
