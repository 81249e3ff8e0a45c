#include "python/native/shortcut.h"

#include <ndops/op.h>

#include <algorithm>

#include "blas/c_arguments.h"
#include "python/native/array.h"

namespace nd4j::python {
namespace {

/// What the function makes of the op's outputs.
enum class Gives : uint8_t { kCount, kArray, kTuple };

/// How many axes may follow the arrays.
enum class Axes : uint8_t { kNone, kOne, kAny };

struct Shortcut {
  const char* name;
  const char* opName;
  Py_ssize_t arrays;
  Axes axes;
  Gives gives;
  DataType countType = ANY;
  const ops::DeclarableOp* op = nullptr;
  PyObject* general = nullptr;
  std::string* documentation = nullptr;
  PyMethodDef definition{};
};

constexpr Py_ssize_t kMostArrays = 3;

constinit Shortcut shortcuts[] = {
    {"zero_fraction", "zero_fraction", 1, Axes::kAny, Gives::kCount, DOUBLE},
    {"count_zero", "count_zero", 1, Axes::kAny, Gives::kCount, INT64},
    {"count_nonzero", "count_nonzero", 1, Axes::kAny, Gives::kCount, INT64},
    {"argwhere", "Where", 1, Axes::kNone, Gives::kArray},
    {"nonzero", "where_np", 1, Axes::kNone, Gives::kTuple},
    {"where", "where_np", kMostArrays, Axes::kNone, Gives::kArray},
    {"boolean_mask", "boolean_mask", 2, Axes::kOne, Gives::kArray}};

/// The start of the table in a class's `__dlpack_c_exchange_api__`. Each function gives 0, or sets
/// Python's exception.
struct Exchange {
  uint32_t major;
  uint32_t minor;
  const void* earlierTable;
  const void* allocate;
  int (*fromPython)(void* object, DLManagedTensorVersioned** tensor);
  int (*toPython)(DLManagedTensorVersioned* tensor, void** object);
};

PyTypeObject* tensorClass = nullptr;
const Exchange* exchange = nullptr;

Object numberOf(const NDArray& count) {
  return Object(count.dataType() == INT64 ? PyLong_FromLongLong(*count.bufferAsT<int64_t>())
                                          : PyFloat_FromDouble(*count.bufferAsT<double>()));
}

void countInto(NDArray& out, const Shortcut& shortcut, const NDArray& x) {
  const WithoutGil unlocked(isLongWork(x));
  check(shortcut.op->execute({&x}, {&out}));
}

Object countArray(const Shortcut& shortcut, const NDArray& x) {
  int64_t bits = 0;
  NDArray out(&bits, shortcut.countType, {});
  countInto(out, shortcut, x);
  return numberOf(out);
}

// Null for anything but a plain tensor on the CPU. A lazy negation or conjugation changes no count.
std::optional<Object> countTensor(const Shortcut& shortcut, PyObject* object) {
  DLManagedTensorVersioned* lent = nullptr;
  if (exchange->fromPython(object, &lent) != 0) {
    PyErr_Clear();  // the general function says it better
    return std::nullopt;
  }
  const std::unique_ptr<DLManagedTensorVersioned, decltype(lent->deleter)> owner(lent,
                                                                                 lent->deleter);
  const DLTensor& tensor = tensorOf(*lent);
  if (tensor.device.device_type != kDLCPU || tensor.data == nullptr) return std::nullopt;

  auto result = std::make_unique<Managed<NDArray, DLManagedTensorVersioned>>(
      NDArray(Shape{shortcut.countType, {}}));
  countInto(result->source, shortcut, NDArray(tensor));
  result->tensor.dl_tensor = result->source.toDLPack();
  void* made = nullptr;
  exchange->toPython(&result.release()->tensor, &made);
  return Object(static_cast<PyObject*>(made));
}

// Null for anything but a Python integer, or a tuple of some where several are allowed.
std::optional<List<int64_t>> axesOf(PyObject* axis, Axes allowed) {
  if (allowed != Axes::kNone && PyLong_CheckExact(axis)) return List<int64_t>{integerOf(axis)};
  if (allowed != Axes::kAny || !PyTuple_CheckExact(axis) || PyTuple_Size(axis) == 0) {
    return std::nullopt;
  }
  return itemsOf<List<int64_t>>(axis, integerOf);
}

// Null unless the arguments are plain NumPy arrays, and perhaps an axis.
std::optional<Object> takeShortcut(const Shortcut& shortcut, PyObject* const* arguments,
                                   Py_ssize_t given, PyObject* names) {
  if (shortcut.gives == Gives::kCount && given == 1 && names == nullptr) {
    if (const std::optional<NDArray> x = quickViewOf(arguments[0])) return countArray(shortcut, *x);
    if (Py_TYPE(arguments[0]) == tensorClass) return countTensor(shortcut, arguments[0]);
    return std::nullopt;
  }
  const Py_ssize_t all = given + (names == nullptr ? 0 : PyTuple_Size(names));
  if (given < shortcut.arrays || all > shortcut.arrays + 1 ||
      (all > given && PyUnicode_CompareWithASCIIString(PyTuple_GetItem(names, 0), "axis") != 0)) {
    return std::nullopt;
  }
  const std::optional<List<int64_t>> axes =
      all > shortcut.arrays ? axesOf(arguments[all - 1], shortcut.axes) : List<int64_t>();
  const auto viewAt = [&](Py_ssize_t k) {
    return k < shortcut.arrays ? quickViewOf(arguments[k]) : std::nullopt;
  };
  const std::optional<NDArray> views[kMostArrays] = {viewAt(0), viewAt(1), viewAt(2)};
  ops::DeclarableOp::Inputs inputs;
  for (const std::optional<NDArray>& view : views) {
    if (view) inputs.push_back(&*view);
  }
  if (!axes || std::cmp_less(inputs.size(), shortcut.arrays)) return std::nullopt;

  ResultSet results = [&] {
    const WithoutGil unlocked(isLongWork(inputs));
    return shortcut.op->evaluate(inputs, {}, *axes);
  }();
  check(results);
  const auto resultAt = [&](size_t k) { return toNumpy(std::move(*results.at(k))); };
  if (shortcut.gives == Gives::kTuple) return tupleOf(results.size(), resultAt);
  const bool isNumber = shortcut.gives == Gives::kCount && results.at(0)->rankOf() == 0;
  return isNumber ? numberOf(*results.at(0)) : resultAt(0);
}

template <size_t Which>
PyObject* call(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t given,
               PyObject* names) {
  return guarded([&] {
    const Shortcut& shortcut = shortcuts[Which];
    if (std::optional<Object> result = takeShortcut(shortcut, arguments, given, names)) {
      return std::move(*result);
    }
    const Object keywords(PyDict_New());
    for (Py_ssize_t k = 0; names != nullptr && k < PyTuple_Size(names); ++k) {
      if (PyDict_SetItem(keywords.get(), PyTuple_GetItem(names, k), arguments[given + k]) != 0) {
        throw Raised{};
      }
    }
    const Object positional =
        tupleOf(given, [&](size_t k) { return Object(Py_NewRef(arguments[k])); });
    return Object(PyObject_Call(shortcut.general, positional.get(), keywords.get()));
  });
}

constexpr auto kBodies = []<size_t... Which>(std::index_sequence<Which...>) {
  return std::array{call<Which>...};
}(std::make_index_sequence<std::size(shortcuts)>());

}  // namespace

PyObject* withShortcut(PyObject* module, PyObject* arguments) {
  return guarded([&] {
    const char* name = nullptr;
    PyObject* general = nullptr;
    const char* documentation = nullptr;
    parse(arguments, "sOs", &name, &general, &documentation);
    Shortcut* found = std::ranges::find(shortcuts, std::string_view(name), &Shortcut::name);
    if (found == std::end(shortcuts)) refuse(NDOPS_UNKNOWN_OP, name, " has no shortcut");
    // Never freed, since the function may outlive the module.
    found->op = &ops::OpRegistrator::getInstance()->requireOperation(found->opName);
    found->general = Py_NewRef(general);
    found->documentation = new std::string(documentation);
    found->definition = {found->name, asMethod(kBodies[found - shortcuts]),
                         METH_FASTCALL | METH_KEYWORDS, found->documentation->c_str()};
    return Object(PyCFunction_NewEx(&found->definition, module, toPython("ndops").get()));
  });
}

PyObject* addShortcutClass(PyObject* /*module*/, PyObject* arguments) {
  return guarded([&] {
    PyTypeObject* type = nullptr;
    PyObject* capsule = nullptr;
    parse(arguments, "O!O", &PyType_Type, &type, &capsule);
    const auto* table =
        static_cast<const Exchange*>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
    if (table == nullptr) throw Raised{};
    if (table->major == 1) {
      tensorClass = type;
      exchange = table;
    }
    return Object(Py_NewRef(Py_None));
  });
}

}  // namespace nd4j::python
