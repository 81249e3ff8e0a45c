#include "python/native/arguments.h"

#include "checkpoint/checkpoint.h"
#include "python/native/array.h"

namespace nd4j::python {

using namespace checkpoint;

namespace {

std::string kindOfLayer(PyObject* layers, const std::string& name) {
  PyObject* layer = PyDict_GetItem(layers, toPython(name).get());
  return layer == nullptr ? "" : textOf(layer);
}

// A name can still make an embedding of a matrix, as it does of a language model's head.
Role roleIn(std::string_view layer, Role byName) {
  if (layer.empty()) return byName;
  if (layer == "other") return Role::kOther;
  return layer == "embedding" || byName == Role::kEmbedding ? Role::kEmbedding : Role::kWeight;
}

}  // namespace

report::Settings settingsOf(PyObject* flags, report::Commands command) {
  return report::settingsOf(itemsOf<Texts>(flags, textOf), command);
}

Contents contentsOf(PyObject* named, PyObject* layers) {
  NamedArrays arrays;
  std::vector<Skipped> skipped;
  for (PyObject* pair : itemsOf<std::vector<PyObject*>>(named, std::identity())) {
    PyObject* key = nullptr;
    PyObject* entry = nullptr;
    parse(pair, "UO", &key, &entry);
    const std::string name = textOf(key);
    if (PyUnicode_Check(entry)) {
      skipped.push_back(
          {{}, name, textOf(entry), roleIn(kindOfLayer(layers, name), roleOfMatrix(name))});
    } else {
      arrays.emplace_back(name, arrayOf(entry));
    }
  }
  Contents contents = readArrays(arrays, layers != Py_None);
  moveAll(skipped, contents.skipped);
  if (layers == Py_None) return contents;
  for (Tensor& tensor : contents.tensors) {
    const std::string layer = kindOfLayer(layers, tensor.name);
    tensor.role = roleIn(layer, tensor.role);
    if (layer == "in_out" || layer == "out_in") tensor.inputAxis = layer == "out_in" ? 1 : 0;
    for (const std::string& tied : tensor.aliases) {
      if (kindOfLayer(layers, tied) == "embedding") tensor.role = Role::kEmbedding;
    }
  }
  return contents;
}

}  // namespace nd4j::python
