// What every call must satisfy, whatever its op and device.
#include <algorithm>

#include "core/overlap.h"
#include "core/refuse.h"
#include "registry/call.h"

namespace nd4j {
namespace {

[[noreturn, gnu::noinline]] void refuseCount(Nd4jStatus status, const Op& op, size_t given,
                                             const char* noun, const char* bound, size_t count) {
  std::string forms;
  for (const CallForm& form : op.forms) {
    forms += text(forms.empty() ? "; call it as " : " or ", op.mainName, form.describe());
  }
  refuse(status, "got ", counted(given, noun), *bound ? text(" but takes ", bound, count) : "",
         forms);
}

void checkArguments(const Op& op, const char* noun, size_t given, size_t least, size_t most) {
  if (given < least) refuseCount(NDOPS_BAD_ARGUMENTS, op, given, noun, "at least ", least);
  if (given > most) refuseCount(NDOPS_BAD_ARGUMENTS, op, given, noun, "at most ", most);
}

}  // namespace

const CallForm* Call::checkCounts() const {
  const CallForm* form = nullptr;
  for (const CallForm& candidate : op_.forms) {
    if (width() >= candidate.inputs.names.size() && width() <= candidate.inputs.most) {
      form = &candidate;
      break;
    }
  }
  if (form == nullptr && !op_.forms.empty()) {
    refuseCount(NDOPS_BAD_INPUT, op_, width(), "input", "", 0);
  }
  if (const size_t least = leastOf(op_.body.inputs); width() < least) {
    refuseCount(NDOPS_BAD_INPUT, op_, width(), "input", "at least ", least);
  }
  checkArguments(op_, "i argument", numI(), leastOf(op_.body.iArgs),
                 form ? form->i.most : SIZE_MAX);
  checkArguments(op_, "t argument", numT(), leastOf(op_.body.tArgs),
                 form ? form->t.most : SIZE_MAX);
  checkArguments(op_, "b argument", numB(), 0, form ? form->b.most : SIZE_MAX);
  return form;
}

[[gnu::noinline]] std::string Call::inputName(size_t n) const {
  const bool named = form_ && form_->inputs.most == width();
  return named ? form_->inputs.names[n] : text("input ", n);
}

Device Call::checkInputs() const {
  for (size_t n = 0; n < width(); ++n) {
    if (input(n) == nullptr) refuse(NDOPS_BAD_PARAMS, inputName(n), " is null");
    const NDArray& first = *input(0);
    const NDArray& array = *input(n);
    if (!op_.inputTypes.allows(n, array.dataType())) {
      refuse(NDOPS_BAD_INPUT, inputName(n), " has type ", array.dataType(), "; it must be ",
             TypeRules::describe(op_.inputTypes.at(n)));
    }
    if (op_.sameMode && array.dataType() != first.dataType()) {
      refuse(NDOPS_BAD_INPUT, inputName(0), " has type ", first.dataType(), " but ", inputName(n),
             " has type ", array.dataType(), "; they must have one type");
    }
    if (!isSameDevice(array.device(), first.device())) {
      refuse(NDOPS_BAD_INPUT, inputName(0), " is on ", first.device(), " but ", inputName(n),
             " is on ", array.device(), "; all inputs must be on one device");
    }
  }
  return width() == 0 ? Device{} : input(0)->device();
}

void Call::checkOutput(size_t n, const List<NDArray*>& outputs) const {
  if (outputs[n] == nullptr) refuse(NDOPS_BAD_PARAMS, "output ", n, " is null");
  const NDArray& array = *outputs[n];
  const Shape& shape = shapes_[n];
  if (array.readOnly_) refuse(NDOPS_BAD_OUTPUT, "output ", n, " is an input of the calling op");
  const uint32_t types = 1U << shape.type | (op_.sameMode ? 0 : op_.outputTypes.at(n));
  if ((types >> array.dataType() & 1) == 0) {
    refuse(NDOPS_BAD_OUTPUT, "output ", n, " has type ", array.dataType(), "; it must be ",
           TypeRules::describe(types));
  }
  if (array.lengths() != shape.lengths) {
    refuse(NDOPS_BAD_OUTPUT, "output ", n, " has shape ", array.lengths(), "; it must be ",
           shape.lengths);
  }
  if (width() > 0 && !isSameDevice(array.device(), device())) {
    refuse(NDOPS_BAD_OUTPUT, "output ", n, " is on ", array.device(), "; it must be on ", device(),
           ", the inputs' device");
  }
  checkOverlap(n, outputs);
}

void Call::checkOverlap(size_t n, const List<NDArray*>& outputs) const {
  const NDArray& array = *outputs[n];
  if (!array.isContiguous() && overlapsItself(array)) {
    refuse(NDOPS_BAD_OUTPUT, "output ", n, " has strides ", array.strides(),
           ", under which its elements overlap; each must have its own place");
  }
  const auto isThisOutput = [&](const NDArray* other) { return isSameView(*other, array); };
  for (size_t k = 0; k < width(); ++k) {
    if (!rangesMeet(array, *input(k))) continue;
    const auto* writable = inputs_->begin() + std::min(op_.firstInplaceInput, width());
    const auto* end = inputs_->begin() + std::min(op_.endOfInplaceInputs, width());
    if (!op_.body.inplace || !isThisOutput(input(k)) || std::none_of(writable, end, isThisOutput)) {
      refuse(NDOPS_BAD_OUTPUT, "output ", n, " overlaps ", inputName(k), " in memory");
    }
  }
  // Strided outputs may interleave, as the columns of one matrix do.
  for (size_t k = 0; k < n; ++k) {
    const NDArray& other = *outputs[k];
    const bool solid = array.isContiguous() && other.isContiguous();
    if (rangesMeet(array, other) && (solid || array.buffer() == other.buffer())) {
      refuse(NDOPS_BAD_OUTPUT, "output ", n, " overlaps output ", k, " in memory");
    }
  }
}

}  // namespace nd4j
