#include "cli/array_text.h"

#include "checkpoint/tensor.h"

namespace nd4j::cli {
namespace {

constexpr int64_t kMostInFull = 1000;
constexpr int64_t kEachEnd = 3;

std::string elementText(const NDArray& array, int64_t index) {
  const DataType type = array.dataType();
  if (type == BOOL) return array.e<bool>(index) ? "true" : "false";
  if (type == UINT64) return toText(array.e<uint64_t>(index));
  if (checkpoint::isInteger(type)) return toText(array.e<int64_t>(index));
  if (type == DOUBLE) return toText(array.e<double>(index));
  if (!checkpoint::isComplex(type)) return toText(array.e<float>(index));
  const auto both = [](auto value) {
    return text(value.real(), std::signbit(value.imag()) ? "" : "+", value.imag(), "j");
  };
  return type == COMPLEX64 ? both(array.e<std::complex<float>>(index))
                           : both(array.e<std::complex<double>>(index));
}

// `index` is the row-major index over the axes ahead of `axis`.
void appendList(const NDArray& array, int axis, int64_t index, std::string& text) {
  if (axis == array.rankOf()) {
    text += elementText(array, index);
    return;
  }
  const int64_t length = array.sizeAt(axis);
  const std::string separator =
      axis + 1 == array.rankOf() ? ", " : ",\n" + std::string(axis + 1, ' ');
  text += '[';
  for (int64_t at = 0; at < length; ++at) {
    if (at > 0) text += separator;
    if (at == kEachEnd && length > 2 * kEachEnd && array.lengthOf() > kMostInFull) {
      text += "..." + separator;
      at = length - kEachEnd;
    }
    appendList(array, axis + 1, index * length + at, text);
  }
  text += ']';
}

}  // namespace

std::string arrayText(const NDArray& array) {
  std::string lines = array.rankOf() > 0 ? text(array.dataType(), " ", array.lengths(), "\n") : "";
  if (array.isEmpty()) return lines + "[]\n";
  appendList(array, 0, 0, lines);
  return lines + '\n';
}

}  // namespace nd4j::cli
