// Which tensors a report or a diff covers.
#pragma once

#include <clocale>

#include "checkpoint/tensor.h"
#include "report/settings.h"

namespace nd4j::report {

/// Globs match whole names, as fnmatch reads them in UTF-8. The settings must outlive this object.
class Selection {
 public:
  using Names = std::vector<const std::string*>;

  explicit Selection(const Settings& settings);
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;
  ~Selection();

  /// Drops what is not selected, and skips complex tensors under a threshold.
  void apply(checkpoint::Contents& contents);

  /// Takes out what lies beside the model, unless all is wanted. Returns an entry for each file
  /// that stands for it.
  std::vector<checkpoint::Skipped> setAside(checkpoint::Contents& contents) const;

  /// Whether it selects what has this role, and goes by these names and by those of these tensors.
  bool takes(checkpoint::Role role, Names names,
             std::span<const checkpoint::Tensor* const> tensors);

  /// Adds the tensor to `skipped` if the threshold does not apply to it, and says whether it did.
  bool skips(const checkpoint::Tensor& tensor, std::vector<checkpoint::Skipped>& skipped) const;

  /// Drops skipped tensors that are not selected. A skipped file stays listed; if --exclude matches
  /// its name, or with a slash its path, it no longer fails a gate.
  void apply(std::vector<checkpoint::Skipped>& skipped);

  /// One for each glob that has matched nothing so far.
  std::vector<std::string> notices() const;

 private:
  struct Glob {
    const std::string& pattern;
    bool hasMatched = false;
  };

  bool matches(std::span<Glob> globs, const Names& names) const;
  bool selects(checkpoint::Role role, const Names& own, const Names& all);

  const Settings& settings_;
  std::vector<Glob> include_;
  std::vector<Glob> exclude_;
  locale_t utf8_ = nullptr;
};

std::string quotedForShell(std::string_view word);

/// A glob that matches just this name, quoted for a shell.
std::string quotedGlobFor(const std::string& name);

}  // namespace nd4j::report
