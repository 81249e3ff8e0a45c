// The arguments that reports, diffs and pruning share.
#pragma once

#include "checkpoint/tensor.h"
#include "python/native/objects.h"
#include "report/settings.h"

namespace nd4j::python {

using Texts = std::vector<std::string>;

report::Settings settingsOf(PyObject* flags, report::Commands command = report::kReport);

/// `named` holds pairs of a name and an Array, or of a name and why it has none. `layers` is None,
/// or a dict from names to layers.
checkpoint::Contents contentsOf(PyObject* named, PyObject* layers);

}  // namespace nd4j::python
