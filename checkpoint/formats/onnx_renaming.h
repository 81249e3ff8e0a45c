// Pointing an ONNX model at external data under other names.
#pragma once

#include "checkpoint/source.h"

namespace nd4j::checkpoint {

/// Bytes that take the place of others in a copy of a file, and may be more or fewer.
struct Splice {
  uint64_t begin;
  uint64_t end;
  std::string bytes;
};

/// The splices that rename the external data, in the order of their places in the model. `nameFor`
/// gets the path of each file of external data.
std::vector<Splice> renameExternalData(
    const SharedSource& model, const std::function<std::string(const std::string&)>& nameFor);

}  // namespace nd4j::checkpoint
