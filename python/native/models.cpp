#include "python/native/models.h"

#include "checkpoint/catalog.h"
#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/prune/in_memory.h"
#include "cli/table.h"
#include "cli/targets.h"
#include "cli/terminal.h"
#include "core/refuse.h"
#include "python/native/array.h"
#include "python/native/calls.h"

namespace nd4j::python {
namespace {

using namespace checkpoint;
using Texts = std::vector<std::string>;

struct HeldReport {
  static constexpr const char* kCapsuleName = "ndops.report";
  report::Findings findings;
};

struct HeldCatalog {
  static constexpr const char* kCapsuleName = "ndops.checkpoint";
  Catalog catalog;
};

report::Settings settingsOf(PyObject* flags) {
  return report::settingsOf(itemsOf<Texts>(flags, textOf));
}

std::string layerOf(PyObject* layers, const std::string& name) {
  PyObject* layer = PyDict_GetItem(layers, toPython(name).get());
  return layer == nullptr ? "" : textOf(layer);
}

// A name can still make an embedding of a matrix, as it does of a language model's head.
Role roleIn(std::string_view layer, Role byName) {
  if (layer.empty()) return byName;
  if (layer == "other") return Role::kOther;
  return layer == "embedding" || byName == Role::kEmbedding ? Role::kEmbedding : Role::kWeight;
}

/// `named` holds pairs of a name and an Array, or of a name and why it has none. `layers` is None,
/// or a dict from names to layers.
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
          {{}, name, textOf(entry), roleIn(layerOf(layers, name), roleOfMatrix(name))});
    } else {
      arrays.emplace_back(name, arrayOf(entry));
    }
  }
  Contents contents = readArrays(arrays, layers != Py_None);
  moveAll(skipped, contents.skipped);
  if (layers == Py_None) return contents;
  for (Tensor& tensor : contents.tensors) {
    const std::string layer = layerOf(layers, tensor.name);
    tensor.role = roleIn(layer, tensor.role);
    if (layer == "in_out" || layer == "out_in") tensor.inputAxis = layer == "out_in" ? 1 : 0;
    for (const std::string& tied : tensor.aliases) {
      if (layerOf(layers, tied) == "embedding") tensor.role = Role::kEmbedding;
    }
  }
  return contents;
}

template <class Source>
Object reportOn(Source&& source, PyObject* flags) {
  const report::Settings settings = settingsOf(flags);
  auto held = std::make_unique<HeldReport>();
  {
    WithoutGil unlocked;
    cli::ProgressBar bar;
    held->findings =
        report::measure(std::forward<Source>(source), settings, [&](uint64_t done, uint64_t total) {
          bar.show(done, total);
          return unlocked.handleSignals();
        });
  }
  const report::Findings& findings = held->findings;
  Texts messages;
  for (const std::string& message : findings.messages) messages.push_back(cli::printable(message));
  const report::Sums& all = findings.totals.all;
  return Object(Py_BuildValue("OOdO", capsuleOf(std::move(held)).get(),
                              findings.outcome == report::kPassed ? Py_True : Py_False,
                              report::shareOf(all.zeros, all.elements), toPython(messages).get()));
}

}  // namespace

PyObject* reportOnPaths(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* paths = nullptr;
    PyObject* flags = nullptr;
    parse(arguments, "OO", &paths, &flags);
    return reportOn(itemsOf<Texts>(paths, pathOf), flags);
  });
}

PyObject* reportOnArrays(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* named = nullptr;
    PyObject* layers = nullptr;
    PyObject* flags = nullptr;
    parse(arguments, "OOO", &named, &layers, &flags);
    return reportOn(contentsOf(named, layers), flags);
  });
}

PyObject* writeReport(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* capsule = nullptr;
    const char* asked = nullptr;
    parse(arguments, "Os", &capsule, &asked);
    const report::Findings& findings = heldIn<HeldReport>(capsule).findings;
    const std::string_view form = asked;
    std::string all;
    const report::Writer write = [&](std::string_view piece) { all += piece; };
    if (form == "table") {
      cli::writeTable(findings, 0, false, write);
    } else {
      (form == "json" ? report::writeJson : report::writePage)(findings, write);
    }
    return toPython(all);
  });
}

PyObject* savePage(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyObject* capsule = nullptr;
    PyObject* given = nullptr;
    parse(arguments, "OU", &capsule, &given);
    const std::string path = pathOf(given);
    cli::checkPageTarget(path);
    cli::OutputFile page(path);
    report::writePage(heldIn<HeldReport>(capsule).findings,
                      [&](std::string_view piece) { page.write(piece); });
    page.commit();
    return Object(Py_NewRef(Py_None));
  });
}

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
    PyObject* layers = nullptr;
    PyObject* flags = nullptr;
    const char* scope = nullptr;
    int isPattern = 0;
    cli::PruneOptions options;
    PyObject* approve = nullptr;
    parse(arguments, "OOOspdO", &named, &layers, &flags, &scope, &isPattern, &options.sparsity,
          &approve);
    checkShare(options.sparsity);
    options.settings = settingsOf(flags);
    options.scope = isPattern != 0 ? cli::Scope::kGroups : cli::scopeNamed(scope);

    Contents contents = contentsOf(named, layers);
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
