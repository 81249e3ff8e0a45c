// Pruning a tensor a piece at a time, where each row or group is ranked on its own.
#pragma once

#include "checkpoint/tensor.h"
#include "cli/prune/options.h"

namespace nd4j::cli {

/// A piece holds whole rows.
constexpr int64_t kLongestRow = 1 << 23;

/// The rows of a tensor, or its N:M groups.
struct Lines {
  /// The scope is kRow, or kGroups and the tensor has the groups that the report checks.
  ///
  /// A row is the weights that feed one output: a slice of axis 0 where the inputs are axis 1, and
  /// otherwise a line along the inputs' axis. Below rank 2, the tensor is one row. Refuses an axis
  /// in the options that the tensor lacks.
  static Lines of(const checkpoint::Tensor& tensor, const PruneOptions& options);

  /// Prunes each line of a piece, which is contiguous.
  void prune(const NDArray& piece) const;

  int axis;  ///< Or report::kFlat.
  int64_t length;
  Dims units;          ///< The cuts that keep lines whole, for forEachPiece.
  int64_t pruned = 0;  ///< In each line.
};

}  // namespace nd4j::cli
