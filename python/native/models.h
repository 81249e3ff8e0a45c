// Whole models: reports, checkpoints and pruning. _native.pyi describes these functions.
#pragma once

#include "python/native/objects.h"

namespace nd4j::python {

PyObject* reportOnPaths(PyObject* module, PyObject* arguments);
PyObject* reportOnArrays(PyObject* module, PyObject* arguments);
PyObject* writeReport(PyObject* module, PyObject* arguments);
PyObject* savePage(PyObject* module, PyObject* arguments);

PyObject* openCheckpoint(PyObject* module, PyObject* path);
PyObject* loadTensor(PyObject* module, PyObject* arguments);

PyObject* pruneArrays(PyObject* module, PyObject* arguments);

}  // namespace nd4j::python
