// Which saves hold the same model as others. A copy is skipped, and does not stop a gate, so a name
// only raises the question. The tensors' names and sizes answer it; no values are compared.
#pragma once

#include "model/candidate.h"

namespace nd4j::model {

/// Fills in each candidate's `originals` and `graphs`, from paths alone.
void findOriginals(std::span<Candidate> candidates);

/// Whether a save is a copy of one of its originals, given what each holds. `own` is null if the
/// save cannot be read.
bool isCopy(const Save& save, const Contents* own, const Save& original, const Contents& originals);

}  // namespace nd4j::model
