// Which of a folder's files hold the same weights as others. A copy is skipped, and does not fail a
// gate. It is told by names, shapes and sizes; no values are compared.
#pragma once

#include <map>

#include "checkpoint/saved_name.h"
#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

constexpr const char* kGiveItsPath = "; give its path to report on it";

/// What the other files of a folder mean for one of them. It can be sent to another machine.
struct Neighbours {
  bool hasSafetensors = false;  ///< In its folder, or in one above it.
  bool hasIndex = false;        ///< Its folder has an index of safetensors, which leaves it out.
  std::string namedAsCopyOf{};  ///< The file of which, by its name, it is another format.
  /// The path of the main or the only model in safetensors, if any.
  std::string original{};
  /// A larger GGUF or ONNX file is no copy of those safetensors.
  uint64_t largestExport = 0;
};

/// The models that the files of one folder may be copies of.
class Originals {
 public:
  Originals() = default;
  /// Those among a folder's files. Where it has none, those of the folder above stand in.
  Originals(const std::vector<File>& files, const Originals& above);

  bool hasSafetensors() const { return shared_.hasSafetensors; }
  Neighbours neighboursOf(const SavedName& name) const;

 private:
  Neighbours shared_;                     ///< What is the same for all the folder's files.
  std::map<std::string, SavedName> own_;  ///< The folder's models in safetensors, by name.
  std::string mainModel_;                 ///< The file that transformers would load.
};

/// For each file or shard index among `files` that is a variant or a consolidated copy, by its
/// name, why it is one.
std::map<std::string, std::string> findCopies(const std::vector<File>& files);

/// Whether the file or the index at `original` has every weight of `copy`, by name and size. False
/// if either cannot be read.
bool holdsNoOtherWeight(const std::shared_ptr<Storage>& storage, const File& copy,
                        const std::string& original);

/// What is said of a model in another format than safetensors, if it is skipped for its neighbours.
/// An export, such as GGUF or ONNX, names its tensors in its own way and holds a whole model.
std::optional<Skipped> skipAsCopy(const std::shared_ptr<Storage>& storage, const File& file,
                                  const Neighbours& neighbours, bool isExport);

}  // namespace nd4j::checkpoint
