#include "cli/prune/pieces.h"

namespace nd4j::cli {

using namespace checkpoint;

namespace {

// Enough for threads, and for a tensor that lies the other way to be read in runs.
constexpr int64_t kPieceBytes = 4 << 20;
constexpr uint64_t kMostLoaded = 128 << 20;

bool mustBeLoaded(const Tensor& tensor) {
  return tensor.isSparse() || (isSequential(tensor) && !tensor.isRowMajor());
}

}  // namespace

uint64_t denseBytes(const Tensor& tensor) { return tensor.elements() * sizeOf(tensor.type); }

Tensor denseFormOf(const Tensor& tensor) {
  Tensor dense = plainTensor(tensor.name, tensor.type, tensor.shape, tensor.source, 0);
  dense.inputAxis = tensor.inputAxis;
  return dense;
}

void checkReadableInOrder(const Tensor& tensor) {
  if (!mustBeLoaded(tensor) || denseBytes(tensor) <= kMostLoaded) return;
  refuse(*tensor.source, "'", tensor.name, "' is ",
         tensor.isSparse() ? "a sparse matrix" : "compressed and not in row-major order",
         ", so it must be loaded whole, and it is over the limit of 128 MiB; save it ",
         tensor.isSparse() ? "dense" : "uncompressed");
}

void forEachPiece(const Tensor& tensor, const Dims& units, const PieceVisitor& visit) {
  if (tensor.elements() == 0) return;
  Tensor dense = denseFormOf(tensor);
  Slabs slabs(dense, wholeOf(dense), units, kPieceBytes);
  if (mustBeLoaded(tensor)) {
    const auto whole = std::make_shared<const NDArray>(load(tensor));
    dense.source =
        std::make_shared<const Source>(Source{.storage = {}, .file = {}, .array = whole});
    dense.strides.assign(whole->strides().begin(), whole->strides().end());
  }
  Checksums checksums;
  const SlabReader read = openSlabs(mustBeLoaded(tensor) ? dense : tensor, &checksums);
  while (const Box* box = slabs.next()) {
    NDArray elements = read(*box);
    if (!elements.isContiguous()) elements = elements.to({});
    visit(*box, elements);
  }
  if (!mustBeLoaded(tensor)) verify(tensor, checksums);
}

}  // namespace nd4j::cli
