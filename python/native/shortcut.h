// A whole count of a small array takes less time than one frame of Python does. So each count is a
// built-in function, which does that case itself and hands any other to the one in Python.
#pragma once

#include "python/native/objects.h"

namespace nd4j::python {

// The module's functions, which _native.pyi describes.
PyObject* withShortcut(PyObject* module, PyObject* arguments);
PyObject* addShortcutClass(PyObject* module, PyObject* arguments);

}  // namespace nd4j::python
