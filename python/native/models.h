// Whole models: loading and pruning. _native.pyi describes these functions.
#pragma once

#include "python/native/objects.h"

namespace nd4j::python {

PyObject* openCheckpoint(PyObject* module, PyObject* path);
PyObject* loadTensor(PyObject* module, PyObject* arguments);

PyObject* pruneArrays(PyObject* module, PyObject* arguments);

}  // namespace nd4j::python
