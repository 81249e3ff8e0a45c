#include "checkpoint/formats/scipy.h"

#include <algorithm>

#include "checkpoint/encodings/encoding.h"

namespace nd4j::checkpoint {
namespace {

std::optional<Encoding> encodingOf(std::string_view layout) {
  if (layout == "csr") return Encoding::kCsr;
  if (layout == "csc") return Encoding::kCsc;
  if (layout == "bsr") return Encoding::kBsr;
  if (layout == "coo") return Encoding::kCoo;
  return std::nullopt;
}

}  // namespace

void joinSparseMatrix(Contents& contents, const std::string& layout, const std::string& name) {
  std::vector<Tensor>& members = contents.tensors;
  const std::optional<Encoding> encoding = encodingOf(layout);
  const auto lengths = std::ranges::find(members, "shape", &Tensor::name);
  const auto data = std::ranges::find(members, "data", &Tensor::name);
  const auto skippedData = std::ranges::find(contents.skipped, "data", &Skipped::name);
  const bool hasData = data != members.end();
  if ((!encoding && layout != "dia" && layout != "lil" && layout != "dok") ||
      (!hasData && skippedData == contents.skipped.end()) || lengths == members.end() ||
      !isInteger(lengths->type) || lengths->elements() == 0 || lengths->elements() > kMaxRank) {
    return;
  }

  const std::string file = lengths->file();
  const Lengths shape = loadIntegers(*lengths);
  const Role role = roleOf(name, shape, hasData ? data->type : FLOAT32);
  std::string reason = hasData ? "is in a layout that is not read; save it after tocsr()"
                               : text("cannot be counted: ", skippedData->reason);
  Contents joined;
  if (encoding && hasData) {
    std::iter_swap(members.begin(), data);
    Tensor matrix = joinedTensor(name, *encoding, shape, std::move(members));
    matrix.notes.push_back(text("a SciPy ", layout, " matrix; counted as the dense one"));
    reason = whyUncountable(matrix);
    if (reason.empty()) joined.tensors.push_back(std::move(matrix));
  }
  if (!reason.empty()) {
    joined.skipped.push_back({file, name, text("a SciPy ", layout, " matrix that ", reason), role});
  }
  contents = std::move(joined);
}

}  // namespace nd4j::checkpoint
