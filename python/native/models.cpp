#include "python/native/models.h"

#include "cli/prune/in_memory.h"
#include "cli/terminal.h"
#include "core/refuse.h"
#include "model/catalog.h"
#include "python/native/arguments.h"
#include "python/native/array.h"
#include "python/native/calls.h"

namespace nd4j::python {
namespace {

using namespace model;

struct HeldCatalog {
  static constexpr const char* kCapsuleName = "ndops.checkpoint";
  Catalog catalog;
};

}  // namespace

PyObject* openCheckpoint(PyObject* /*module*/, PyObject* path) {
  return guarded([&] {
    auto held = [own = pathOf(path)] {
      const WithoutGil unlocked;
      return std::make_unique<HeldCatalog>(HeldCatalog{Catalog(own)});
    }();
    Texts names;
    for (const Tensor& tensor : held->catalog.tensors()) names.push_back(tensor.name);
    return Object(Py_BuildValue("OO", capsuleOf(std::move(held)).get(), toPython(names).get()));
  });
}

PyObject* loadTensor(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* capsule = nullptr;
    PyObject* name = nullptr;
    parse(arguments, "OU", &capsule, &name);
    const Catalog& catalog = heldIn<HeldCatalog>(capsule).catalog;
    if (!catalog.mentions(textOf(name))) return Object(Py_NewRef(Py_None));
    const Tensor& tensor = catalog.find(textOf(name));
    return toPython([&] {
      const WithoutGil unlocked;
      return Catalog::load(tensor);
    }());
  });
}

PyObject* pruneArrays(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* named = nullptr;
    PyObject* flags = nullptr;
    const char* scope = nullptr;
    int isPattern = 0;
    cli::PruneOptions options;
    PyObject* approve = nullptr;
    parse(arguments, "OOspdO", &named, &flags, &scope, &isPattern, &options.sparsity, &approve);
    checkShare(options.sparsity);
    options.settings = settingsOf(flags);
    options.scope = isPattern != 0 ? cli::Scope::kGroups : cli::scopeNamed(scope);

    Contents contents = contentsOf(named, Py_True);
    const Texts notices = cli::chooseInMemory(contents, options);
    Texts names;
    for (const Tensor& tensor : contents.tensors) names.push_back(tensor.name);
    const Object approved(PyObject_CallFunctionObjArgs(approve, toPython(names).get(), nullptr));
    {
      const WithoutGil unlocked;
      cli::pruneInMemory(contents.tensors, options);
    }
    Texts shown;
    for (const std::string& notice : notices) shown.push_back(cli::printable(notice));
    return toPython(shown);
  });
}

}  // namespace nd4j::python
