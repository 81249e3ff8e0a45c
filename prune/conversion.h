// A checkpoint of another format, as new safetensors files with the same tensors and names.
#pragma once

#include "model/candidate.h"
#include "prune/plan.h"

namespace nd4j::prune {

/// What transformers would call a file or an index, had it saved safetensors.
std::string convertedPath(const std::string& path);

/// Whether it is a folder's pytorch_model.bin, or its shards, and a conversion would lose nothing.
/// The checkpoint holds `others` and `weights`.
bool isConvertedInFolder(Storage& storage, const model::Candidate& candidate,
                         const Contents& others, std::span<const Weight> weights);

/// Adds the new files to the plan, and gives the weights their placements.
void addConversion(Plan& plan, const std::shared_ptr<Storage>& storage,
                   const model::Candidate& candidate, std::span<Weight> weights);

}  // namespace nd4j::prune
