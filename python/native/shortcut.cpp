#include "python/native/shortcut.h"

#include <ndops/op.h>

#include <algorithm>
#include <bit>

#include "blas/c_arguments.h"
#include "python/native/array.h"

namespace nd4j::python {
namespace {

struct Shortcut {
  const char* name;
  DataType type;
  const ops::DeclarableOp* op = nullptr;
  PyObject* general = nullptr;
  std::string* documentation = nullptr;
  PyMethodDef definition{};
};

constinit Shortcut shortcuts[] = {
    {"zero_fraction", DOUBLE}, {"count_zero", INT64}, {"count_nonzero", INT64}};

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

void countInto(NDArray& out, const Shortcut& shortcut, const NDArray& x) {
  const WithoutGil unlocked(isLongWork(x));
  check(shortcut.op->execute({&x}, {&out}));
}

Object countArray(const Shortcut& shortcut, const NDArray& x) {
  int64_t bits = 0;
  NDArray out(&bits, shortcut.type, {});
  countInto(out, shortcut, x);
  return Object(shortcut.type == INT64 ? PyLong_FromLongLong(bits)
                                       : PyFloat_FromDouble(std::bit_cast<double>(bits)));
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
      NDArray(Shape{shortcut.type, {}}));
  countInto(result->source, shortcut, NDArray(tensor));
  result->tensor.dl_tensor = result->source.toDLPack();
  void* made = nullptr;
  exchange->toPython(&result.release()->tensor, &made);
  return Object(static_cast<PyObject*>(made));
}

template <size_t Which>
PyObject* count(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t given,
                PyObject* names) {
  return guarded([&] {
    const Shortcut& shortcut = shortcuts[Which];
    if (given == 1 && names == nullptr) {
      if (const std::optional<NDArray> x = quickViewOf(arguments[0]))
        return countArray(shortcut, *x);
      if (Py_TYPE(arguments[0]) == tensorClass) {
        if (std::optional<Object> result = countTensor(shortcut, arguments[0]))
          return std::move(*result);
      }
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
    found->op = &ops::OpRegistrator::getInstance()->requireOperation(name);
    found->general = Py_NewRef(general);
    found->documentation = new std::string(documentation);
    const auto body = std::array{count<0>, count<1>, count<2>}[found - shortcuts];
    found->definition = {found->name, asMethod(body), METH_FASTCALL | METH_KEYWORDS,
                         found->documentation->c_str()};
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
