// What `ndops prune` is asked for.
#pragma once

#include "report/settings.h"

namespace nd4j::cli {

/// What one share of zeros applies to; or kGroups, for an N:M pattern.
enum class Scope : uint8_t { kGlobal, kTensor, kRow, kGroups };

struct PruneOptions {
  /// Whether whole tensors are ranked together, and not each row or group on its own.
  bool sharesThreshold() const { return scope == Scope::kGlobal || scope == Scope::kTensor; }

  std::string input;
  std::string output;
  Scope scope = Scope::kGlobal;
  double sparsity = 0;
  bool force = false;
  report::Settings
      settings;  ///< The selection and the pattern, which mean what they do in a report.
};

}  // namespace nd4j::cli
