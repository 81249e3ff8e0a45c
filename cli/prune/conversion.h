// A checkpoint of another format, as new safetensors files with the same tensors and names.
#pragma once

#include "cli/prune/plan.h"
#include "model/candidate.h"

namespace nd4j::cli {

/// What transformers and diffusers would call a file or an index, had they saved safetensors.
std::string convertedPath(const std::string& path);

/// `stored` is what the checkpoint holds before the conventions, and `chosen` what is to be pruned.
void addConversion(Plan& plan, const model::Candidate& candidate,
                   const checkpoint::Contents& stored, std::vector<checkpoint::Tensor> chosen);

}  // namespace nd4j::cli
