// Pruning a model's arrays in place, as the command would prune its files.
#pragma once

#include "checkpoint/tensor.h"
#include "cli/prune/options.h"

namespace nd4j::cli {

/// Leaves in what readArrays gave the tensors that the options select, and returns the notices.
std::vector<std::string> chooseInMemory(checkpoint::Contents& arrays, const PruneOptions& options);

/// The tensors are plain arrays, which chooseInMemory has left.
void pruneInMemory(std::span<const checkpoint::Tensor> tensors, const PruneOptions& options);

}  // namespace nd4j::cli
