// Reports and diffs. _native.pyi describes these functions.
#pragma once

#include "python/native/objects.h"

namespace nd4j::python {

PyObject* reportOnPaths(PyObject* module, PyObject* arguments);
PyObject* reportOnArrays(PyObject* module, PyObject* arguments);
PyObject* diff(PyObject* module, PyObject* arguments);
PyObject* writeReport(PyObject* module, PyObject* arguments);
PyObject* savePage(PyObject* module, PyObject* arguments);

}  // namespace nd4j::python
