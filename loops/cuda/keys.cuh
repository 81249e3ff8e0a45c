// Elements as the keys that rank them, and the arrays of a kernel that prunes by those. Kernels are
// templates over the width of the score alone: what it prunes may be of any width.
#pragma once

#include "loops/cuda/vector.cuh"
#include "loops/magnitude.h"
#include "loops/pruning.h"

namespace nd4j::cuda {

/// A register that holds the key of an element of W bytes.
template <int W>
using Key = std::conditional_t<W == 8, uint64_t, uint32_t>;

/// Calls `use` with a width that can be ranked as a constant.
template <class Use>
void withKeyWidth(int width, Use use) {
  withWidth(width, [&](auto w) {
    if constexpr (decltype(w)::value <= 8) use(w);
  });
}

/// How many of a key's bits can be set.
inline int keyBits(const KeyRule& rule) { return static_cast<int>(std::bit_width(rule.greatest)); }

/// The key of lane j.
template <int W>
__device__ Key<W> keyOf(const Vector& v, int j, const KeyRule& rule) {
  return rule.keyOf<Key<W>>(laneOf<W>(v, j), W == 1);
}

/// An element of up to 8 bytes, where the width is not a constant.
__device__ inline uint64_t loadElement(const char* from, int width) {
  if (width == 1) return load<1>(from);
  if (width == 2) return load<2>(from);
  return width == 4 ? load<4>(from) : load<8>(from);
}

/// Has the whole block read the next kBatch * kThreads pieces of the first array, from `first` and
/// short of `end`. Calls `visit(b, vector, count)` for piece first + b * kThreads + threadIdx.x.
template <int W, size_t N, class Visit>
__device__ void visitPieces(const char* x, const Indexer<N>& pieces, int64_t first, int64_t end,
                            Visit visit) {
  Vector batch[kBatch] = {};
  int counts[kBatch] = {};
#pragma unroll
  for (int b = 0; b < kBatch; ++b) {
    const int64_t piece = first + b * kThreads + threadIdx.x;
    if (piece >= end) continue;
    const Place<N> place = pieces.at(piece);
    counts[b] = static_cast<int>(least(place.left, kLanes<W>));
    batch[b] = gather<W>(x + place.offsets[0], pieces.step(0), counts[b]);
  }
  // The batch moves past one copy of `visit`, since registers cannot be indexed.
#pragma unroll 1
  for (int b = 0; b < kBatch && counts[0] > 0; ++b) {
    visit(b, batch[0], counts[0]);
#pragma unroll
    for (int next = 1; next < kBatch; ++next) {
      batch[next - 1] = batch[next];
      counts[next - 1] = counts[next];
    }
  }
}

/// The vector with 0 in the lanes that `bits` do not name.
template <int W>
__device__ Vector keepLanes(Vector v, uint32_t bits) {
#pragma unroll
  for (int k = 0; k < 4; ++k) v.words[k] &= spread<W>(bits, k);
  return v;
}

/// PruningArrays as a kernel takes them. Layouts list the three in this order.
struct Operands {
  /// Writes to `out` the element of `x`, or +0.
  __device__ void keep(int64_t xOffset, int64_t outOffset, bool isKept) const {
    const char* from = x + xOffset;
    char* to = out + outOffset;
    if (width == 1) return store<1>(to, isKept ? load<1>(from) : 0);
    if (width == 2) return store<2>(to, isKept ? load<2>(from) : 0);
    if (width == 4) return store<4>(to, isKept ? load<4>(from) : 0);
    if (width == 8) return store<8>(to, isKept ? load<8>(from) : 0);
    store<16>(to, isKept ? load<16>(from) : Vector{});
  }

  const char* score;
  const char* x;
  char* out;
  KeyRule rule;  ///< Of the score.
  int keyBits;
  int width;  ///< Of `x`.
};

/// Operands, with the copies that misaligned inputs need.
class AlignedOperands {
 public:
  AlignedOperands(const Stream& stream, const PruningArrays& arrays)
      : score_(stream, arrays.score),
        x_(&arrays.x == &arrays.score ? score_ : AlignedInput(stream, arrays.x)),
        operands_{score_.data(),
                  x_.data(),
                  static_cast<char*>(arrays.out.buffer()),
                  keyRule(arrays.score.dataType()),
                  keyBits(keyRule(arrays.score.dataType())),
                  static_cast<int>(arrays.x.sizeOfT())} {}

  const Operands& get() const { return operands_; }

 private:
  AlignedInput score_;
  AlignedInput x_;
  Operands operands_;
};

/// The runs of `length` elements that an axis is cut into.
struct Runs {
  Runs(const PruningArrays& arrays, int axis, int64_t length) : members{length, {}} {
    const NDArray* const all[] = {&arrays.score, &arrays.x, &arrays.out};
    for (int k = 0; k < arrays.x.rankOf(); ++k) {
      const int64_t scale = k == axis ? length : 1;
      Axis<3> along{arrays.x.lengths()[k] / scale, {}};
      // The stride of an axis of length 1 may be any number, however large.
      for (size_t a = 0; a < 3 && arrays.x.lengths()[k] > 1; ++a) {
        const int64_t stride = all[a]->strides()[k] * static_cast<int64_t>(all[a]->sizeOfT());
        along.strides[a] = stride * scale;
        if (k == axis) members.strides[a] = stride;
      }
      firsts.push_back(along);
    }
    mergeAxes(firsts);
  }

  Layout<3> firsts;  ///< The first element of each run, in row-major order. Empty for one run.
  Axis<3> members;   ///< From one element of a run to the next.
};

}  // namespace nd4j::cuda
