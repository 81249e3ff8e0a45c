#include "registry/op.h"

#include <bit>

#include "core/refuse.h"
#include "core/types.h"

namespace nd4j {
namespace {

std::string joined(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += text(list.empty() ? "" : ", ", name);
  return list;
}

CallForm::Arguments keep(ops::OpDescriptor::Names names) {
  CallForm::Arguments arguments{{names.begin(), names.end()}, names.size()};
  if (arguments.most > 0 && arguments.names.back().ends_with("...")) arguments.most = SIZE_MAX;
  return arguments;
}

size_t checkedIndex(int index) {
  if (index < 0) refuse(NDOPS_BAD_PARAMS, "types are declared for the negative index ", index);
  return index;
}

}  // namespace

void TypeRules::set(int index, ops::OpDescriptor::Types types) {
  uint32_t bits = kSet;
  for (const DataType type : types) {
    if (type == ANY) {
      bits = kSet;
      break;
    }
    infoOf(type);
    bits |= 1U << type;
  }
  if (index == kEveryIndex) {
    others_ = bits;
    return;
  }
  if (own_.size() <= checkedIndex(index)) own_.resize(index + 1);
  own_[index] = bits;
}

void TypeRules::add(int index, DataType type) {
  const uint32_t before = checkedIndex(index) < own_.size() ? own_[index] : 0;
  set(index, {type});
  own_[index] = before == kSet || type == ANY ? kSet : own_[index] | before;
}

std::string TypeRules::describe(uint32_t types) {
  std::string list;
  while (types != 0) {
    const auto type = static_cast<DataType>(std::countr_zero(types));
    types &= types - 1;
    list += text(list.empty() ? "" : types == 0 ? " or " : ", ", type);
  }
  return list;
}

std::string CallForm::describe() const {
  std::string all = text("(", joined(inputs.names));
  for (const auto& [letter, arguments] : {std::pair{"i", &i}, {"t", &t}, {"b", &b}}) {
    if (arguments->most > 0) all += text("; ", letter, " = [", joined(arguments->names), "]");
  }
  return all + ")";
}

namespace ops {

const std::string& DeclarableOp::name() const { return Op::of(*this).mainName; }
const std::vector<std::string>& DeclarableOp::aliases() const { return Op::of(*this).otherNames; }
const std::string& DeclarableOp::description() const { return Op::of(*this).about; }

std::string DeclarableOp::signature() const {
  const Op& op = Op::of(*this);
  std::string lines;
  for (const CallForm& form : op.forms) {
    lines += text(lines.empty() ? "" : "\n", name(), form.describe());
  }
  if (!lines.empty()) return lines;
  return text(name(), "(at least ", counted(leastOf(op.body.inputs), "input"), ")");
}

OpDescriptor* OpDescriptor::setAllowedInputTypes(int index, DataType type) {
  Op::of(*this).inputTypes.add(index, type);
  return this;
}

OpDescriptor* OpDescriptor::setAllowedInputTypes(Types types) {
  return setAllowedInputTypes(TypeRules::kEveryIndex, types);
}

OpDescriptor* OpDescriptor::setAllowedInputTypes(int index, Types types) {
  Op::of(*this).inputTypes.set(index, types);
  return this;
}

OpDescriptor* OpDescriptor::setAllowedOutputTypes(int index, DataType type) {
  Op::of(*this).outputTypes.add(index, type);
  return this;
}

OpDescriptor* OpDescriptor::setAllowedOutputTypes(Types types) {
  return setAllowedOutputTypes(TypeRules::kEveryIndex, types);
}

OpDescriptor* OpDescriptor::setAllowedOutputTypes(int index, Types types) {
  Op::of(*this).outputTypes.set(index, types);
  return this;
}

OpDescriptor* OpDescriptor::setSameMode(bool same) {
  Op::of(*this).sameMode = same;
  return this;
}

OpDescriptor* OpDescriptor::setDescription(const char* text) {
  Op::of(*this).about = text;
  return this;
}

OpDescriptor* OpDescriptor::addForm(const Form& form) {
  Op::of(*this).forms.push_back({keep(form.inputs), keep(form.i), keep(form.t), keep(form.b)});
  return this;
}

OpDescriptor* OpDescriptor::setFillsOutputs() {
  Op::of(*this).fillsOutputs = true;
  return this;
}

OpDescriptor* OpDescriptor::setFirstInplaceInput(size_t index) {
  Op::of(*this).firstInplaceInput = index;
  return this;
}

}  // namespace ops
}  // namespace nd4j
