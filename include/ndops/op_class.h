// An op as a class, such as `nd4j::ops::Where op;`.
#pragma once

#include <ndops/op.h>

/// Makes `name` the class of the op with that name.
#define NDOPS_OP_CLASS(name) using name = ::nd4j::detail::OpClass<#name>;

namespace nd4j::detail {

template <size_t Size>
struct OpName {
  constexpr OpName(const char (&name)[Size]) {
    for (size_t k = 0; k < Size; ++k) letters[k] = name[k];
  }

  char letters[Size]{};
};

/// An object holds only the name, and each call finds the op in the registry. So it may be made
/// before its plug-in is loaded, and a call fails with NDOPS_UNKNOWN_OP until then.
template <OpName Name>
class OpClass : public ops::DeclarableOp {
 public:
  constexpr OpClass() noexcept : DeclarableOp(Name.letters) {}

  using DeclarableOp::evaluate;
  using DeclarableOp::execute;

  /// As in libnd4j, a single list in braces is the b, i or t arguments, according to its type.
  template <class T>
  ResultSet evaluate(const Inputs& inputs, std::initializer_list<T> arguments) const {
    return evaluate(inputs, only<double>(arguments), only<int64_t>(arguments),
                    only<bool>(arguments));
  }
  template <class T>
  Status execute(const Inputs& inputs, const Outputs& outputs,
                 std::initializer_list<T> arguments) const {
    return execute(inputs, outputs, only<double>(arguments), only<int64_t>(arguments),
                   only<bool>(arguments));
  }

 private:
  /// The arguments if they are of Kind, and else none.
  template <class Kind, class T>
  static List<Kind> only(std::initializer_list<T> arguments) {
    using Number = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    if constexpr (std::is_same_v<Kind, std::conditional_t<std::is_same_v<T, bool>, bool, Number>>) {
      return List<Kind>(arguments.begin(), arguments.size());
    } else {
      return {};
    }
  }
};

namespace built_in {
#include <ndops/built_in_ops.inc>
}  // namespace built_in

}  // namespace nd4j::detail

// Through a directive, the classes give way to anything of the same name in nd4j::ops.
namespace nd4j::ops {
using namespace detail::built_in;
}  // namespace nd4j::ops
