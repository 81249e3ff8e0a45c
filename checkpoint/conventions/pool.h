// The tensors of a checkpoint, while conventions find the parts of a weight among them.
#pragma once

#include <unordered_map>

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

class Pool {
 public:
  explicit Pool(Contents& contents) : contents_(contents), isTaken_(contents.tensors.size()) {}

  /// Calls `visit` on each tensor that has not been taken by then.
  void forEach(const std::function<void(Tensor&)>& visit);

  /// Null if there is none, or it has been taken.
  Tensor* find(const std::string& name);

  /// Takes the tensors out, less the nulls among them.
  std::vector<Tensor> take(const std::vector<Tensor*>& parts);

  /// Adds a tensor that was made of taken ones.
  void add(Tensor joined) { joined_.push_back(std::move(joined)); }

  /// Takes the parts of the weight `name` out, and lists each as skipped. Any of these names
  /// selects them all, and so does `formerName`.
  void skip(const std::string& name, const std::vector<Tensor*>& parts, const std::string& reason,
            const std::string& formerName = {});

  /// Leaves the contents with what was not taken, and what was added.
  void finish();

 private:
  Contents& contents_;
  std::vector<bool> isTaken_;
  std::unordered_map<std::string_view, Tensor*> byName_;
  std::vector<Tensor> joined_;
};

}  // namespace nd4j::checkpoint
