#include "registry/call.h"

#include <algorithm>
#include <bit>

#include "core/overlap.h"
#include "core/refuse.h"
#include "loops/memory.h"

namespace nd4j {
namespace {

/// Whether kernels can write straight into the array.
bool isPlain(const NDArray& array) {
  const auto address = reinterpret_cast<uintptr_t>(array.buffer());
  return array.isContiguous() && (address & (array.sizeOfT() - 1)) == 0;
}

}  // namespace

Call::Call(const ops::DeclarableOp& op, const List<const NDArray*>& inputs,
           const List<double>& tArgs, const List<int64_t>& iArgs, const List<bool>& bArgs)
    : Context(inputs, tArgs, iArgs, bArgs),
      op_(Op::of(op)),
      form_(checkCounts()),
      device_(checkInputs()),
      shapes_(findShapes()) {}

ShapeList Call::findShapes() {
  if (op_.shapes) {
    const InputShapes inputShapes(*this);
    return op_.shapes(&inputShapes, *this);
  }
  ShapeList shapes;
  const size_t count = op_.body.outputs < 0 ? width() : op_.body.outputs;
  for (size_t n = 0; n < count; ++n) {
    Shape& shape = shapes.emplace_back(input(n < width() ? n : 0)->shapeInfo());
    if (op_.outputTypes.allows(n, shape.type)) continue;
    const auto first = static_cast<DataType>(std::countr_zero(op_.outputTypes.at(n)));
    shape.type = op_.outputTypes.lists(n, FLOAT32) ? FLOAT32 : first;
  }
  return shapes;
}

void Call::evaluate(List<NDArray, 4>& results) {
  for (const Shape& shape : shapes_) {
    results.push_back(op_.fillsOutputs ? allocateArray(shape, device_) : NDArray(shape, device_));
  }
  for (NDArray& result : results) outputs_.push_back(&result);
  run();
}

void Call::execute(const List<NDArray*>& outputs) {
  if (outputs.size() != shapes_.size()) {
    refuse(NDOPS_BAD_OUTPUT, "got ", counted(outputs.size(), "output"), " but makes ",
           shapes_.size());
  }
  bool plain = true;
  for (size_t n = 0; n < outputs.size(); ++n) {
    checkOutput(n, outputs);
    plain &= isPlain(*outputs[n]);
    outputs_.push_back(outputs[n]);
  }
  if (plain || !op_.fillsOutputs) {
    run();
  } else {
    executeStaged(outputs);
  }
}

/// Runs into fresh arrays where the caller's are strided or unaligned, and copies those out.
[[gnu::noinline]] void Call::executeStaged(const List<NDArray*>& outputs) {
  std::vector<NDArray> stages;
  stages.reserve(outputs.size());
  for (NDArray*& output : outputs_) {
    if (!isPlain(*output))
      output = &stages.emplace_back(allocateArray(output->shapeInfo(), device_));
  }
  run();
  for (size_t n = 0; n < outputs.size(); ++n) {
    if (outputs_[n] != outputs[n] && !outputs[n]->isEmpty()) {
      memoryOf(device_).copy(*outputs_[n], *outputs[n]);
    }
  }
}

void Call::run() { op_.fillsOutputs ? runBody() : runOnViews(); }

/// An op written for libnd4j expects that copying or assigning an NDArray copies its elements. So
/// it gets views of its own, which cannot write to the inputs, and what it assigns to an output is
/// copied into that output.
[[gnu::noinline]] void Call::runOnViews() {
  std::vector<NDArray> views;
  views.reserve(width() + outputs_.size());
  List<const NDArray*> inputs;
  for (const NDArray* input : *inputs_) {
    inputs.push_back(&views.emplace_back(*input));
    views.back().readOnly_ = true;
  }
  inputs_ = &inputs;
  const List<NDArray*> outputs = outputs_;
  for (NDArray*& output : outputs_) output = &views.emplace_back(*output);
  runBody();

  for (size_t n = 0; n < outputs.size(); ++n) {
    const NDArray& left = *outputs_[n];
    const NDArray& output = *outputs[n];
    if (isSameView(left, output)) continue;
    if (left.dataType() != output.dataType() || !left.isSameShape(output)) {
      refuse(NDOPS_KERNEL_FAILURE, "assigned ", left.dataType(), " ", left.lengths(), " to output ",
             n, ", which is ", output.dataType(), " ", output.lengths());
    }
    if (!output.isEmpty()) memoryOf(output.device()).copy(left.to(output.device()), output);
  }
}

void Call::runBody() {
  const Status result = op_.body.run(*this);
  if (result.ok()) return;
  if (result.message().empty()) refuse(result.status(), "failed with status ", result.status());
  refuse(result.status(), result.message());
}

void Context::missing(Item item, size_t n, size_t given) {
  constexpr const char* kNouns[] = {"input", "output", "i argument", "t argument", "b argument"};
  const Nd4jStatus status = item == kInput    ? NDOPS_BAD_INPUT
                            : item == kOutput ? NDOPS_BAD_OUTPUT
                                              : NDOPS_BAD_ARGUMENTS;
  refuse(status, "needs ", kNouns[item], " ", n, " but has ", counted(given, kNouns[item]));
}

NDArray* ResultSet::at(size_t index) {
  if (status() != NDOPS_OK) throw Error(status(), message());
  if (index >= size()) {
    refuse(NDOPS_BAD_PARAMS, "there is no output ", index, " among ", counted(size(), "output"));
  }
  return &arrays_[index];
}

ResultSet ops::DeclarableOp::evaluate(const Inputs& inputs, const List<double>& tArgs,
                                      const List<int64_t>& iArgs, const List<bool>& bArgs) const {
  ResultSet results;
  try {
    Call(*this, inputs, tArgs, iArgs, bArgs).evaluate(results);
  } catch (...) {
    results = ResultSet(currentFailure(name()));
  }
  return results;
}

Status ops::DeclarableOp::execute(const Inputs& inputs, const Outputs& outputs,
                                  const List<double>& tArgs, const List<int64_t>& iArgs,
                                  const List<bool>& bArgs) const {
  try {
    Call(*this, inputs, tArgs, iArgs, bArgs).execute(outputs);
    return Status::OK();
  } catch (...) {
    return currentFailure(name());
  }
}

}  // namespace nd4j
