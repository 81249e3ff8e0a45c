// Pruning the k smallest of each line; a whole array is one line. Where a line is one segment, its
// block finds the pivot too, reading the line again from the cache, and there is one launch. Longer
// lines get a search of their own, and then a count of each segment's ties, from which a block
// knows how many of its own are to go.
#pragma once

#include "loops/bits.h"
#include "loops/cuda/radix.cuh"

namespace nd4j::cuda {

/// A word with a field for each piece of a thread's batch. It holds a bit for each element of the
/// piece, or a count of those over the block.
constexpr int kFieldBits = 64 / kBatch;
static_assert(kLanes<1> <= kFieldBits && kLanes<1> * kThreads < 1 << kFieldBits);

__device__ inline uint32_t fieldOf(uint64_t fields, int b) {
  return fields >> b * kFieldBits & ((1U << kFieldBits) - 1);
}

/// Clears the first `left` bits of the block's batches, in the order of their elements, and takes
/// from `left` all that were set. The whole block calls this.
static __device__ uint64_t withoutFirst(uint64_t ties, int64_t& left) {
  uint64_t counts = 0;
#pragma unroll
  for (int b = 0; b < kBatch; ++b) {
    counts |= static_cast<uint64_t>(__popc(fieldOf(ties, b))) << b * kFieldBits;
  }
  const Sums<uint64_t> sums = blockSums(counts);
  uint64_t kept = 0;
#pragma unroll 1
  for (int b = 0; b < kBatch; ++b) {
    uint32_t mine = fieldOf(ties, b);
    for (int64_t n = left - fieldOf(sums.before, b); n > 0 && mine != 0; --n) mine &= mine - 1;
    kept |= uint64_t{mine} << b * kFieldBits;
    left -= fieldOf(sums.total, b);
  }
  return kept;
}

/// Writes a piece of the output, keeping the elements that `bits` name.
template <int W>
__device__ void keepPiece(const Operands& arrays, const Indexer<3>& pieces, int64_t piece,
                          uint32_t bits) {
  const Place<3> place = pieces.at(piece);
  const auto count = static_cast<int>(least(place.left, kLanes<W>));
  if (arrays.width == W && pieces.step(2) == W) {
    const Vector v = gather<W>(arrays.x + place.offsets[1], pieces.step(1), count);
    return scatter<W>(arrays.out + place.offsets[2], keepLanes<W>(v, bits), count);
  }
#pragma unroll 1
  for (int j = 0; j < count; ++j) {
    arrays.keep(place.offsets[1] + j * pieces.step(1), place.offsets[2] + j * pieces.step(2),
                (bits >> j & 1) != 0);
  }
}

/// Prunes the keys below the pivot's, and the first `left` of the segment's ties.
template <int W>
static __device__ void pruneSegment(const Operands& arrays, const Indexer<3>& pieces,
                                    const Segment& segment, const Pivot& pivot, int64_t left) {
  // Only a segment that keeps some of its ties and not others must put them in order.
  const bool keepsTies = left < pivot.ties;
  const auto limit = static_cast<Key<W>>(pivot.key);
#pragma unroll 1
  for (int64_t first = segment.begin; first < segment.end; first += kBatch * kThreads) {
    uint64_t kept = 0;
    uint64_t ties = 0;
    visitPieces<W>(arrays.score, pieces, first, segment.end,
                   [&](int b, const Vector& v, int count) {
                     uint32_t above = 0;
                     uint32_t equal = 0;
#pragma unroll
                     for (int j = 0; j < kLanes<W>; ++j) {
                       const Key<W> key = keyOf<W>(v, j, arrays.rule);
                       above |= uint32_t{key > limit} << j;
                       equal |= uint32_t{key == limit} << j;
                     }
                     kept |= uint64_t{above} << b * kFieldBits;
                     ties |= (equal & lowBits(count)) << b * kFieldBits;
                   });
    if (keepsTies) kept |= left > 0 ? withoutFirst(ties, left) : ties;
#pragma unroll 1
    for (int b = 0; b < kBatch; ++b) {
      const int64_t piece = first + b * kThreads + threadIdx.x;
      if (piece < segment.end) keepPiece<W>(arrays, pieces, piece, fieldOf(kept, b));
    }
  }
}

/// Unless a line is one segment, `ties` is the pass that counted each segment's.
template <int W>
NDOPS_KERNEL pruneSegments(Operands arrays, NDOPS_IN_PLACE Indexer<3> pieces, Segments segments,
                           int64_t k, Pass ties) {
  __shared__ Histogram histogram;
  for (int64_t index = blockIdx.x; index < segments.count(); index += gridDim.x) {
    const Segment segment = segments.at(index);
    Pivot pivot{};
    if (segments.inLine() == 1) {
#pragma unroll 1
      for (int bits = arrays.keyBits; bits > 0; bits -= kDigitBits) {
        const Digit digit = Digit::topOf(bits);
        histogram.fill<W>(arrays.score, pieces, segment, arrays.rule, pivot.key, digit);
        pivot = settle(pivot, histogram.counts, digit, k);
      }
    } else {
      int64_t ahead = 0;
      for (int64_t t = segment.line * segments.inLine() + threadIdx.x; t < index; t += kThreads) {
        ahead += ties.totals[t];
      }
      const Pivot& line = ties.pivots[segment.line];
      pivot = {line.key, line.below + blockSums(ahead).total, ties.totals[index]};
    }
    pruneSegment<W>(arrays, pieces, segment, pivot, k - pivot.below);
  }
}

inline void pruneSmallest(const Stream& stream, const PruningArrays& arrays, int64_t k,
                          std::optional<int> axis) {
  const AlignedOperands aligned(stream, arrays);
  const Operands& operands = aligned.get();
  const KeyRule& rule = operands.rule;
  Layout<3> axes = merged(layoutOf(arrays.score, arrays.x, arrays.out));
  int64_t lines = 1;
  if (axis) {
    const Runs runs(arrays, *axis, arrays.x.lengths()[*axis]);
    lines = lengthOf(runs.firsts);
    axes = runs.firsts;
    axes.push_back(runs.members);
  }
  const Indexer<3> pieces(axes, kVectorBytes / rule.width);
  const Segments segments(stream, pieces.size(), lines);

  std::shared_ptr<Pivot> pivots;
  std::shared_ptr<void> tiesIn;
  Pass ties{};
  if (segments.inLine() > 1) {
    Layout<1> inOrder;
    for (const Axis<3>& each : axes) inOrder.push_back({each.length, {each.strides[0]}});
    const Layout<1> quickest = lines == 1 ? inMemoryOrder(inOrder) : inOrder;
    pivots = findPivots(stream, lines, rule, k, nullptr, [&](const Pass& pass) {
      countLines(stream, operands.score, quickest, lines, rule, pass);
    });
    tiesIn = stream.allocate(segments.count() * sizeof(int64_t));
    stream.clear(tiesIn.get(), segments.count() * sizeof(int64_t));
    ties = {pivots.get(), Digit::topOf(0), static_cast<int64_t*>(tiesIn.get())};
    countLines(stream, operands.score, inOrder, lines, rule, ties);
  }
  withKeyWidth(rule.width, [&](auto w) {
    launch(stream, blocksFor(stream, segments.count() * kThreads), pruneSegments<w()>, operands,
           pieces, segments, k, ties);
  });
}

}  // namespace nd4j::cuda
