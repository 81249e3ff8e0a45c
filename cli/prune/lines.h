// Pruning a tensor a piece at a time, where each row or group is ranked on its own.
#pragma once

#include "checkpoint/tensor.h"
#include "report/settings.h"

namespace nd4j::cli {

/// A piece holds whole rows.
constexpr int64_t kLongestRow = 1 << 23;

/// The rows of a tensor, or its N:M groups.
struct Lines {
  /// A row is the weights that feed one output: a slice of axis 0 where the inputs are axis 1, and
  /// otherwise a line along the inputs' axis. Below rank 2, the tensor is one row. Refuses an
  /// axis in the settings that the tensor lacks.
  static Lines rowsOf(const checkpoint::Tensor& tensor, const report::Settings& settings);

  /// The groups that the report checks. The tensor has some.
  static Lines groupsOf(const checkpoint::Tensor& tensor, const report::Settings& settings);

  /// Zeroes the `k` smallest of each line of a piece, which is contiguous.
  void prune(const NDArray& piece, int64_t k) const;

  int axis;  ///< Or report::kFlat.
  int64_t length;
  Dims units;  ///< The cuts that keep lines whole, for forEachPiece.
};

}  // namespace nd4j::cli
