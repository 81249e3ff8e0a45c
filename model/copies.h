// Which saves hold the same model as others. A copy is skipped, and does not stop a gate, so a name
// only raises the question. The tensors' names and sizes answer it; no values are compared.
#pragma once

#include "model/candidate.h"

namespace nd4j::model {

/// Fills in each candidate's `originals` and `graphs`, from paths alone.
void findOriginals(std::span<Candidate> candidates);

/// Whether a candidate is a copy of one of its originals, given what both hold. `own` is null if
/// the candidate cannot be read.
bool isCopy(const Candidate& candidate, const Contents* own, const Contents& original);

}  // namespace nd4j::model
