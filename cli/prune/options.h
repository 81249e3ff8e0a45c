// What `ndops prune` is asked for.
#pragma once

#include <stdexcept>

#include "core/text.h"
#include "report/figures.h"
#include "report/settings.h"

namespace nd4j::cli {

/// What one share of zeros applies to; or kGroups, for an N:M pattern.
enum class Scope : uint8_t { kGlobal, kTensor, kRow, kGroups };

/// Throws std::invalid_argument for any word but "global", "tensor" and "row".
inline Scope scopeNamed(std::string_view word) {
  if (word == "global") return Scope::kGlobal;
  if (word == "tensor") return Scope::kTensor;
  if (word == "row") return Scope::kRow;
  throw std::invalid_argument(text("the scope is global, tensor or row, not '", word, "'"));
}

struct PruneOptions {
  /// Whether whole tensors are ranked together, and not each row or group on its own.
  bool sharesThreshold() const { return scope == Scope::kGlobal || scope == Scope::kTensor; }

  /// How many of `length` elements the share is.
  int64_t countOf(int64_t length) const {
    return static_cast<int64_t>(report::countOfShare(sparsity, length));
  }

  std::string input;
  std::string output;
  Scope scope = Scope::kGlobal;
  double sparsity = 0;
  bool force = false;
  report::Settings
      settings;  ///< The selection and the pattern, which mean what they do in a report.
};

}  // namespace nd4j::cli
