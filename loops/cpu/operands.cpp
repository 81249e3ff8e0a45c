#include "loops/cpu/operands.h"

#include "core/overlap.h"
#include "loops/cpu/backend.h"

namespace nd4j::cpu {
namespace {

Run runOf(const NDArray& array, std::optional<int> lastAxis) {
  return {bytesOf(array), layoutEndingIn(array, lastAxis), static_cast<int>(array.sizeOfT())};
}

}  // namespace

Layout<1> layoutEndingIn(const NDArray& array, std::optional<int> lastAxis) {
  Layout<1> layout;
  for (int k = 0; k < array.rankOf(); ++k) {
    layout.push_back(
        {array.lengths()[k], {array.strides()[k] * static_cast<int64_t>(array.sizeOfT())}});
  }
  if (lastAxis) std::rotate(&layout[*lastAxis], &layout[*lastAxis] + 1, layout.end());
  return layout;
}

Operands::Operands(const PruningArrays& arrays, std::optional<int> lastAxis)
    : arrays_(arrays),
      copiesFirst_(!lastAxis && !arrays.x.isContiguous() && arrays.out.isContiguous()),
      ranksItself_(isSameView(arrays.x, arrays.score)),
      x_(runOf(copiesFirst_ ? arrays.out : arrays.x, lastAxis)),
      score_(ranksItself_ ? x_ : runOf(arrays.score, lastAxis)),
      out_(runOf(arrays.out, lastAxis)),
      streamed_(out_.contiguous() && out_.contiguous() != x_.contiguous() &&
                worthStreaming(arrays.out.lengthOf() * out_.width())) {}

void Operands::prepare() const {
  if (copiesFirst_) memoryOf({}).copy(arrays_.x, arrays_.out);
}

}  // namespace nd4j::cpu
