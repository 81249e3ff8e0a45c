// What a pruned model's files are to consist of, worked out from headers alone, so that whatever
// must be refused is refused before anything is written.
//
// A file is copied with other bytes where its pruned tensors lie. conversion.h is for the
// exceptions.
#pragma once

#include <set>

#include "checkpoint/formats/onnx_renaming.h"
#include "prune/weight.h"

namespace nd4j::prune {

/// Either a new file, which has a `head`, or a changed copy of an `original`.
struct PlannedFile {
  std::string origin;  ///< The input file that it stands for, whose permissions it gets.
  std::string head{};
  SharedSource original{};
  std::vector<Splice> splices{};
  /// The starts and ends of the original's bytes that need no copying, as weights will replace
  /// them.
  std::map<uint64_t, uint64_t> rewritten{};
  std::set<uint64_t> changedMembers{};  ///< Of a zip archive, by Member::start.
  bool isPruned = false;
};

struct PlannedModel {
  std::string title;
  size_t end;  ///< The index in Plan::weights after the model's last.
};

/// The result's files are named as an Output names them.
struct Plan {
  /// The name in the result of what is at `path` in the input. One file is named as the target is.
  std::string nameFor(const std::string& path) const;
  /// Refuses a name that is taken.
  PlannedFile& addFile(const std::string& name, const std::string& origin);

  std::string input;
  std::string targetName;
  bool isFolder = false;

  std::map<std::string, PlannedFile> files;
  std::set<std::string> folders;
  std::map<std::string, std::string> links;  ///< Each to another file or folder of the result.
  std::vector<Weight> weights;               ///< By model, and in the report's order.
  std::vector<PlannedModel> models;
  std::vector<Weight> converted;  ///< The other tensors of new files.

  std::vector<File> inputs;              ///< Every file that is read, as it was before.
  std::set<std::string> unprunedModels;  ///< The copied files that were not even read.
  std::vector<std::string> notices;
};

Plan planPruning(const std::shared_ptr<Storage>& storage, const std::string& input,
                 const std::string& target, const Settings& settings);

}  // namespace nd4j::prune
