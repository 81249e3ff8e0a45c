// Which tensors are pruned, and which cannot be.
#pragma once

#include "cli/prune/options.h"
#include "report/selection.h"

namespace nd4j::cli {

/// The options and the notices must outlive this object.
class Choice {
 public:
  Choice(const PruneOptions& options, std::vector<std::string>& notices)
      : options_(options), selection_(options.settings), notices_(notices) {}

  /// Leaves the tensors that are to be pruned, in the report's order. Refuses a selected one that
  /// cannot be.
  void apply(checkpoint::Contents& contents);

  /// Refuses what a gate would not pass without, since the share would then be of only a part.
  void checkSkipped(std::vector<checkpoint::Skipped> skipped);

  /// Throws std::invalid_argument if no tensor was chosen.
  void finish(size_t chosen);

 private:
  void check(const checkpoint::Tensor& tensor) const;
  bool hasGroups(const checkpoint::Tensor& tensor);

  const PruneOptions& options_;
  report::Selection selection_;
  std::vector<std::string>& notices_;
  std::string firstUngrouped_;  ///< The first selected tensor that has no N:M groups, and why.
};

}  // namespace nd4j::cli
