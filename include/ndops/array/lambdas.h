// The members of NDArray that run the caller's function on every element.
//
// Only the innermost loop is compiled with the function. The library shares the work among threads,
// and hands that loop runs of adjacent elements, whatever the arrays' strides.
#pragma once

#include <ndops/data_type.h>

namespace nd4j {

class NDArray;

namespace detail {

/// A loop over `length` adjacent, aligned elements of `x`, of `y` unless it is null, and of `out`,
/// which shares no byte with them.
struct ElementLoop {
  void (*run)(const void* function, const void* x, const void* y, void* out, int64_t length);
  const void* function;
  DataType inputType;
  DataType outputType;
};

/// The `run` of a loop for a Function of one or two values of type T.
template <class T, class Z, int Inputs, class Function>
void runElements(const void* function, const void* __restrict x, const void* __restrict y,
                 void* __restrict out, int64_t length) {
  const auto result = [&call = *static_cast<const Function*>(function)](
                          const void* first, [[maybe_unused]] const void* second, int64_t k) {
    const auto a = static_cast<T>(static_cast<const Stored<T>*>(first)[k]);
    if constexpr (Inputs == 1) {
      return static_cast<Z>(call(a));
    } else {
      return static_cast<Z>(call(a, static_cast<T>(static_cast<const Stored<T>*>(second)[k])));
    }
  };
  // At -O2, GCC vectorises only a loop of known length.
  constexpr int64_t kBlock = 32;
  int64_t done = 0;
  for (; done + kBlock <= length; done += kBlock) {
    for (int64_t k = 0; k < kBlock; ++k) static_cast<Z*>(out)[done + k] = result(x, y, done + k);
  }
  for (; done < length; ++done) static_cast<Z*>(out)[done] = result(x, y, done);
}

/// The inputs must have the type T, and the target the type Z. An input has the target's shape, or
/// one element. The target may be an input, or overlap one. The function is called from several
/// threads and in no fixed order. If it throws, so does the call, and the target may be partly
/// written. Arrays on a GPU go through the host.
class NDOPS_API ArrayLambdas {
 public:
  /// `target[i] = function(this[i])`.
  template <class T, class Z = T, class Function>
  void applyLambda(Function function, NDArray& target) const {
    apply({runElements<T, Z, 1, Function>, &function, dataTypeOf<T>(), dataTypeOf<Z>()}, nullptr,
          target);
  }

  /// `target[i] = function(this[i], other[i])`.
  template <class T, class Z = T, class Function>
  void applyPairwiseLambda(const NDArray& other, Function function, NDArray& target) const {
    apply({runElements<T, Z, 2, Function>, &function, dataTypeOf<T>(), dataTypeOf<Z>()}, &other,
          target);
  }

 protected:
  ArrayLambdas() = default;

 private:
  void apply(const ElementLoop& loop, const NDArray* other, NDArray& target) const;
};

}  // namespace detail
}  // namespace nd4j
