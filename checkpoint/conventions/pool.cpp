#include "checkpoint/conventions/pool.h"

namespace nd4j::checkpoint {

void Pool::forEach(const std::function<void(Tensor&)>& visit) {
  for (size_t k = 0; k < isTaken_.size(); ++k) {
    if (!isTaken_[k] && contents_.tensors[k].parts.empty()) visit(contents_.tensors[k]);
  }
}

Tensor* Pool::find(const std::string& name) {
  // Most checkpoints never get here.
  if (byName_.empty()) forEach([&](Tensor& tensor) { byName_.emplace(tensor.name, &tensor); });
  const auto found = byName_.find(name);
  if (found == byName_.end()) return nullptr;
  return isTaken_[found->second - contents_.tensors.data()] ? nullptr : found->second;
}

std::vector<Tensor> Pool::take(const std::vector<Tensor*>& parts) {
  std::vector<Tensor> taken;
  for (const Tensor* part : parts) {
    if (part == nullptr) continue;
    isTaken_[part - contents_.tensors.data()] = true;
    taken.push_back(*part);
  }
  return taken;
}

void Pool::skip(const std::string& name, const std::vector<Tensor*>& parts,
                const std::string& reason, const std::string& formerName) {
  const std::vector<Tensor> taken = take(parts);
  std::vector<std::string> aliases = {name, taken[0].name};
  if (!formerName.empty()) aliases.push_back(formerName);
  std::vector<std::string> otherParts;
  for (const Tensor& part : std::span(taken).subspan(1)) otherParts.push_back(part.name);
  // A packed weight's stored shape says nothing of its own. Only its first part stands for it.
  Role role = roleOf(name, Lengths{2, 2}, FLOAT32);
  for (const Tensor& part : taken) {
    contents_.skipped.push_back(
        {part.file(), part.name, reason, std::exchange(role, Role::kOther), aliases, otherParts});
  }
}

void Pool::finish() {
  std::vector<Tensor>& tensors = contents_.tensors;
  std::erase_if(tensors,
                [&](const Tensor& each) -> bool { return isTaken_[&each - tensors.data()]; });
  moveAll(joined_, tensors);
}

}  // namespace nd4j::checkpoint
