#include "cli/prune/pieces.h"

#include <atomic>

#include "checkpoint/out_of_memory.h"
#include "report/threads.h"

namespace nd4j::cli {

using namespace checkpoint;

namespace {

// A piece that cuts across the order of the file must be large, or its runs would be short.
constexpr int64_t kCrossingPieceBytes = 8 << 20;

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

void forEachPiece(const Tensor& tensor, const Dims& units, const PieceVisitor& visit) try {
  if (tensor.elements() == 0) return;
  const Tensor dense = denseFormOf(tensor);
  const bool crosses = !tensor.isRowMajor() || (units.size() > 1 && units[0] > 1);
  Slabs slabs(dense, wholeOf(dense), units, crosses ? kCrossingPieceBytes : kSlabBytes);
  const Tensor readable = mustBeLoaded(tensor) ? loaded(tensor) : tensor;
  Checksums checksums;
  const SlabReader read = openSlabs(readable, &checksums);
  while (const Box* box = slabs.next()) {
    NDArray elements = read(*box);
    if (!elements.isContiguous()) elements = elements.to({});
    visit(*box, elements);
  }
  verify(readable, checksums);
} catch (...) {
  rethrowAt(tensor.file(), tensor.name);
}

// The slabs are numbered in order, and a shared counter hands the numbers out. Each thread steps
// through all the slabs and reads only its own. A sequential tensor goes to one thread as a whole.
void forEachSlab(std::span<const Tensor* const> tensors,
                 const std::function<void(const NDArray&)>& visit,
                 const std::function<void()>& idle) {
  double bytes = 0;
  for (const Tensor* tensor : tensors) {
    bytes += static_cast<double>(tensor->bytes());
    if (!tensor->isSparse()) continue;
    forEachPiece(*tensor, {},
                 [&](const Box& /*box*/, const NDArray& elements) { visit(elements); });
  }

  std::atomic<int64_t> nextNumber = 0;
  const auto work = [&] {
    int64_t number = 0;
    int64_t drawn = -1;
    const auto isMine = [&] {
      if (drawn < number) drawn = nextNumber++;
      return number++ == drawn;
    };
    for (const Tensor* tensor : tensors) {
      const bool isWhole = isSequential(*tensor);
      if (tensor->isSparse() || (isWhole && !isMine())) continue;
      SlabReader read;
      for (Slabs slabs(*tensor, wholeOf(*tensor)); const Box* box = slabs.next();) {
        if (!isWhole && !isMine()) continue;
        try {
          if (!read) read = openSlabs(*tensor);
          visit(read(*box));
        } catch (...) {
          rethrowAt(tensor->file(), tensor->name);
        }
      }
    }
  };
  // After a failure, every number that is drawn lies past the last slab.
  report::runOnThreads(bytes, work, [&] { nextNumber = INT64_MAX / 2; }, idle);
}

}  // namespace nd4j::cli
