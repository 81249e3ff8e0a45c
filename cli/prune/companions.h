// The files that go with a model, such as its config and its tokenizer.
#pragma once

#include "checkpoint/storage.h"

namespace nd4j::cli {

/// The files in and below a folder that are to be copied beside the pruned model: all but those
/// that are hidden, were `read` as tensors, or may hold weights. Those get a notice, because a
/// loader that found them would take the unpruned model. `skipped` are the paths of known ones.
std::vector<checkpoint::File> findCompanions(checkpoint::Storage& storage,
                                             const std::string& folder,
                                             const std::vector<checkpoint::File>& read,
                                             const std::vector<std::string>& skipped,
                                             std::vector<std::string>& notices);

}  // namespace nd4j::cli
