// Which tensors are pruned, and which cannot be.
#pragma once

#include <set>

#include "cli/prune/options.h"
#include "report/selection.h"

namespace nd4j::cli {

/// The options and the notices must outlive this object.
class Choice {
 public:
  Choice(const PruneOptions& options, std::vector<std::string>& notices)
      : options_(options), notices_(notices) {
    selecting_.weights |= selecting_.include.empty();
  }

  /// Leaves the tensors that are to be pruned, in the report's order. Refuses a selected one that
  /// cannot be.
  void apply(checkpoint::Contents& contents);

  /// Refuses a selected weight or a model file that was skipped, since it would stay unpruned.
  void checkSkipped(std::vector<checkpoint::Skipped> skipped);

  /// Throws std::invalid_argument if no tensor was chosen.
  void finish(size_t chosen);

 private:
  void check(const checkpoint::Tensor& tensor) const;
  bool hasGroups(const checkpoint::Tensor& tensor);

  const PruneOptions& options_;
  report::Settings selecting_ = options_.settings;
  report::Selection selection_{selecting_};
  std::vector<std::string>& notices_;
  std::set<std::string>
      otherRoles_;              ///< The chosen tensors that are neither weights nor embeddings.
  std::string firstUngrouped_;  ///< The first selected tensor that has no N:M groups, and why.
};

}  // namespace nd4j::cli
