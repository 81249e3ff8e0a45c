// The constants and the nodes of an ONNX model, as they are stored.
#pragma once

#include <deque>

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

/// The graph and all its subgraphs. A value has one number wherever it is in scope.
struct OnnxGraph {
  static constexpr int kAbsent = -1;

  struct Constant {
    Tensor tensor;
    int value = kAbsent;
    bool isInitializer = true;
    /// If it is not read, the tensor has only a name, a shape and a type.
    std::string whyUnread{};
  };

  struct Node {
    std::string op;
    std::string domain{};  ///< Empty if ONNX itself defines the op.
    std::vector<int> inputs{};
    std::vector<int> outputs{};
    std::map<std::string, Lengths> attributes{};  ///< Those that are integers.

    int input(int place) const {
      return place >= 0 && place < std::ssize(inputs) ? inputs[place] : kAbsent;
    }
    int64_t attribute(const std::string& name, int64_t otherwise) const {
      const auto found = attributes.find(name);
      return found == attributes.end() || found->second.empty() ? otherwise : found->second[0];
    }
  };

  std::deque<Constant> constants;
  std::deque<Node> nodes;
  int values = 0;
  std::vector<File> files;  ///< Those that hold external data.
  /// The names that the graph has for those files, by where each mention is in the model's file.
  std::map<uint64_t, std::string> locations;
};

OnnxGraph readOnnxGraph(const SharedSource& source);

}  // namespace nd4j::checkpoint
