// Which models are the same one at different times.
#pragma once

#include "model/models.h"

namespace nd4j::model {

/// A model's place among others. An index here is one into the same list of models.
struct Step {
  /// The first model with which it shares most of its tensors' names, which may be itself.
  size_t family;
  /// The first step of its run, which may be itself. Steps are of one family and are siblings:
  /// their paths differ only in the numbers of one part, as in checkpoint-500 and checkpoint-1000.
  size_t run;
  /// A number in that part which rises throughout the run; that after "step" if there is one.
  std::optional<double> number{};
};

/// `names` has those of each model's tensors. The models are in the order in which they are shown.
std::vector<Step> stepsOf(std::span<const Model> models,
                          std::span<const std::vector<std::string_view>> names);

}  // namespace nd4j::model
