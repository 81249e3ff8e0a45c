// Which tensors make up one model. No gate and no threshold spans two.
#pragma once

#include <span>

#include "model/saved_name.h"

namespace nd4j::model {

/// Of a PyTorch file's entries, each one that holds weights is a model. The tensors of any other
/// entry are given that of the file's first model. The tensors must have their roles.
void findModelsInEntries(Contents& contents);

/// The tensors of one checkpoint that have the same Place::entry.
struct Part {
  std::string path;
  std::string entry;
  /// The tensors' names if the checkpoint is Contents::isLoose, and otherwise none.
  std::vector<std::string_view> looseNames{};
};

struct Model {
  std::string path;  ///< Of the checkpoint; or for loose NumPy files, of their folder.
  std::string entry;
  std::vector<size_t> parts;

  /// "model.pt", or "model.pt:ema". It is empty for arrays in memory.
  std::string title() const { return entry.empty() ? path : text(path, ":", entry); }
};

/// Each part is a model, but the NumPy files of a folder are one together. Those of them that share
/// a tensor's name are again one each, as the steps of a run would be. In the order of the parts.
std::vector<Model> modelsOf(std::span<const Part> parts);

}  // namespace nd4j::model
