// The arguments that reports, diffs and pruning share.
#pragma once

#include "checkpoint/tensor.h"
#include "python/native/objects.h"
#include "report/settings.h"

namespace nd4j::python {

using Texts = std::vector<std::string>;

report::Settings settingsOf(PyObject* flags, report::Commands command = report::kReport);

/// `entries` are those of ndops.torch._layers for a model, and otherwise pairs of a name and an
/// Array.
checkpoint::Contents contentsOf(PyObject* entries, PyObject* isModel);

}  // namespace nd4j::python
