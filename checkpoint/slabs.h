// Reading a tensor of any size in bounded memory. A slab is a box of it that fits the processor's
// cache. Slabs says which boxes, and a SlabReader reads any box, so tensors of one shape can be
// walked together whatever their types, orders and encodings.
#pragma once

#include "checkpoint/tensor.h"

namespace nd4j::checkpoint {

constexpr int64_t kSlabBytes = 256 << 10;

struct Box {
  Dims corner;
  Dims lengths;
};

Box wholeOf(const Tensor& tensor);

/// A box of a plain tensor whose source is an array, on that array's device.
NDArray viewOf(const Tensor& tensor, const Box& box);

/// The axes, from the one whose elements lie closest together. Broadcast axes are last.
List<int> finestFirst(const Tensor& tensor);

/// How many elements of a box of these lengths lie together, in a tensor without gaps.
int64_t runIn(const Dims& box, const Tensor& tensor);

/// The strides of a box without gaps whose axes are in that order.
Dims packedStrides(const Dims& lengths, const List<int>& finestFirst);

/// A view of the array with its axes in that order, reversed, so that the finest is the last.
NDArray turned(const NDArray& array, const List<int>& finestFirst);

/// The array, or a copy of it, with the strides of packedStrides.
NDArray packed(const NDArray& array, const List<int>& finestFirst);

/// Covers a region with slabs, in the order in which a tensor is stored.
class Slabs {
 public:
  /// Each axis is cut only at multiples of its entry in `units`, counted from the region's corner.
  /// No units means 1 for each. A slab is larger than `bytes` only if one unit is.
  Slabs(const Tensor& lead, Box region, const Dims& units = {}, int64_t bytes = kSlabBytes);

  /// Null after the last.
  const Box* next();

 private:
  List<int> order_;
  Box region_;
  Dims full_;
  Box slab_;
  bool isStarted_ = false;
};

/// Gives the decoded elements of a box that is not empty. They are valid until its next call.
using SlabReader = std::function<NDArray(const Box& box)>;

/// For one thread. The tensor is not sparse, and must outlive the reader, as must `checksums`. The
/// slabs are in host memory, wherever the tensor is.
SlabReader openSlabs(const Tensor& tensor, Checksums* checksums = nullptr);

/// If a quantised tensor's zeros can be found more quickly than its values, a tensor of bytes that
/// has zeros in the same places.
std::optional<Tensor> patternOf(const Tensor& tensor);

/// Whether going back in the tensor, or skipping ahead, costs as much as reading from its start.
bool isSequential(const Tensor& tensor);

/// Refuses a tensor that fails a checksum. `checksums` spare it what has been read already.
void verify(const Tensor& tensor, const Checksums& checksums);

/// Reads the whole tensor into memory, with its axes in the order in which they are stored.
NDArray load(const Tensor& tensor);

/// The most dense bytes of a tensor that a command will load, where it cannot stream it.
constexpr uint64_t kMostLoaded = 128 << 20;

/// Loads the tensor, and describes the array, of which any box can then be read.
Tensor loaded(const Tensor& tensor);

/// A tensor of few integers, in row-major order.
Lengths loadIntegers(const Tensor& tensor);

/// Room for a slab. Each thread keeps a few, so that it does not fault new pages in for each
/// tensor.
class SlabBuffer {
 public:
  SlabBuffer() = default;
  SlabBuffer(const SlabBuffer& /*other*/) {}  // std::function copies; the contents do not matter
  SlabBuffer& operator=(const SlabBuffer&) = delete;
  ~SlabBuffer();

  /// Aligned to a cache line. What was in it is lost.
  std::byte* reserve(size_t bytes);

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  using Lines = std::vector<Line>;

  static std::vector<Lines>& spares();

  Lines lines_;
};

}  // namespace nd4j::checkpoint
