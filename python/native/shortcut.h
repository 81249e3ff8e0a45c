// An op on a small array takes less time than one frame of Python does. So the functions that NumPy
// also has are built in. Each does the usual call itself, and hands any other to the one in Python.
#pragma once

#include "python/native/objects.h"

namespace nd4j::python {

// The module's functions, which _native.pyi describes.
PyObject* withShortcut(PyObject* module, PyObject* arguments);
PyObject* addShortcutClass(PyObject* module, PyObject* arguments);

}  // namespace nd4j::python
