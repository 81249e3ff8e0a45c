// Which of a folder's files hold the same weights as others. A copy is skipped, and does not fail a
// gate. So a file that is skipped as one must be shown to be one, by its name or by its tensors'.
#pragma once

#include <map>

#include "checkpoint/saved_name.h"
#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// What the other files of a folder mean for one of them. It can be sent to another machine.
struct Company {
  bool hasSafetensors = false;  ///< In its folder, or in one above it.
  bool hasIndex = false;        ///< Its folder has an index of safetensors, which leaves it out.
  std::string namesake{};       ///< The model of which its name says that it is another format.
  std::string original{};       ///< The path of the main or the only model in safetensors, if any.
};

/// The models that the files of one folder may be copies of.
class Originals {
 public:
  Originals() = default;
  /// Those among a folder's files. Where it has none, those of the folder above stand in.
  Originals(const std::vector<File>& files, const Originals& above);

  bool hasSafetensors() const { return hasSafetensors_; }
  Company companyOf(const SavedName& name) const;

 private:
  bool hasSafetensors_ = false;
  std::map<std::string, SavedName> own_;  ///< The folder's models in safetensors, by name.
  std::string main_;                      ///< The file that transformers would load.
  std::string original_;
};

/// For each file or shard index among `files` that is a variant or a consolidated copy, by its
/// name, why it is one.
std::map<std::string, std::string> findCopies(const std::vector<File>& files);

/// Whether the file or the index at `original` has the name of every weight of `copy`. False if
/// either cannot be read.
bool holdsNoOtherWeight(const std::shared_ptr<Storage>& storage, const File& copy,
                        const std::string& original);

/// What is said of a model in another format than safetensors, if it is skipped for its company.
/// An export, such as GGUF or ONNX, names its tensors in its own way and holds a whole model.
std::optional<Skipped> skipAsCopy(const std::shared_ptr<Storage>& storage, const File& file,
                                  const Company& company, bool isExport);

}  // namespace nd4j::checkpoint
