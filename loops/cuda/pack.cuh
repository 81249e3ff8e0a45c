// From elements to a mask. Each block packs one tile and counts its bits; then one block turns the
// counts into offsets. No block waits for another, so nothing depends on how they are scheduled.
#pragma once

#include "loops/cuda/vector.cuh"
#include "loops/masking.h"

namespace nd4j::cuda {

/// The elements that a block takes in one step: a 64-bit word of the mask for each thread.
constexpr int kChunk = 64 * kThreads;

/// A mask as kernels see it. Its words fill whole chunks. A tile is as many chunks as keep the
/// tiles within one grid, which also keeps the scan short.
struct Tiles {
  Tiles(const Stream& stream, const Mask& mask)
      : words(mask.words),
        offsets(mask.offsets),
        chunks(ceilDiv(mask.length, kChunk)),
        chunksEach(std::max<int64_t>(ceilDiv(chunks, stream.maxBlocks()), 1)),
        count(std::max<int64_t>(ceilDiv(chunks, chunksEach), 1)) {}

  /// The number of set bits, in device memory.
  const int64_t* total() const { return offsets + count; }

  uint64_t* words;
  int64_t* offsets;  ///< count + 1 of them.
  int64_t chunks;
  int64_t chunksEach;
  int64_t count;
};

/// A thread packs a group of neighbouring elements into whole bytes of the mask, so it needs
/// nothing from other threads.
template <int W>
constexpr int kGroup = W == 1 ? 16 : 8;
template <int W>
using GroupBits = Unsigned<kGroup<W> / 8>;

/// Packs this thread's groups of a whole chunk of adjacent, aligned elements. Returns their count.
template <int W>
__device__ int packDense(const char* chunk, const LaneTest& test, GroupBits<W>* out) {
  constexpr int kVectors = kGroup<W> / kLanes<W>;
  constexpr int kGroups = ceilDiv(kBatch, kVectors);
  int count = 0;
#pragma unroll 1
  for (int first = threadIdx.x; first < kChunk / kGroup<W>; first += kGroups * kThreads) {
    Vector batch[kGroups * kVectors];
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      const char* group = chunk + (first + g * kThreads) * kGroup<W> * W;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) batch[g * kVectors + v] = load(group + v * kVectorBytes);
    }
    mark<W>(batch, test);
#pragma unroll
    for (int g = 0; g < kGroups; ++g) {
      uint32_t bits = 0;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        bits |= bitsOf<W>(batch[g * kVectors + v]) << v * kLanes<W>;
      }
      out[first + g * kThreads] = bits;
      count += __popc(bits);
    }
  }
  return count;
}

/// Likewise for any chunk, which begins at element `begin`: a group may cross rows, or the end.
template <int W>
__device__ int packStrided(const char* x, const Indexer<1>& indexer, int64_t begin, int64_t length,
                           const LaneTest& test, GroupBits<W>* out) {
  int count = 0;
#pragma unroll 1
  for (int group = threadIdx.x; group < kChunk / kGroup<W>; group += kThreads) {
    const int64_t first = begin + group * kGroup<W>;
    const int64_t elements = least(length - first, kGroup<W>);
    uint32_t bits = 0;
    for (int done = 0; done < elements;) {
      const Place<1> place = indexer.at(first + done);
      const auto some = static_cast<int>(least(place.left, elements - done));
      bits |= testRun<W>(x + place.offsets[0], indexer.step(0), some, test) << done;
      done += some;
    }
    out[group] = bits;
    count += __popc(bits);
  }
  return count;
}

/// The first `denseChunks` chunks suit packDense. Leaves tile t's count in offsets[t + 1].
template <int W>
NDOPS_KERNEL packTiles(const char* x, NDOPS_IN_PLACE Indexer<1> indexer, int64_t length,
                       int64_t denseChunks, LaneTest test, Tiles tiles) {
  const int64_t first = blockIdx.x * tiles.chunksEach;
  int64_t count = 0;
  for (int64_t chunk = first; chunk < least(first + tiles.chunksEach, tiles.chunks); ++chunk) {
    auto* out = reinterpret_cast<GroupBits<W>*>(tiles.words + chunk * kThreads);
    count += chunk < denseChunks ? packDense<W>(x + chunk * kChunk * W, test, out)
                                 : packStrided<W>(x, indexer, chunk * kChunk, length, test, out);
  }
  count = blockSums(count).total;
  if (threadIdx.x == 0) tiles.offsets[blockIdx.x + 1] = count;
  if (gridThread() == 0) tiles.offsets[0] = 0;
}

/// Replaces each count with the sum up to and including it. One block.
NDOPS_KERNEL scanCounts(int64_t* counts, int64_t length) {
  const int64_t each = ceilDiv(length, kThreads);
  const int64_t begin = threadIdx.x * each;
  const int64_t end = least(begin + each, length);
  int64_t sum = 0;
  for (int64_t i = begin; i < end; ++i) sum += counts[i];
  sum = blockSums(sum).before;
  for (int64_t i = begin; i < end; ++i) counts[i] = sum += counts[i];
}

inline void pack(const Stream& stream, const NDArray& x, const ZeroTest& test, Mask& mask) {
  mask.length = x.lengthOf();
  Tiles tiles(stream, mask);
  const int64_t words = tiles.chunks * kThreads;
  mask.owner = stream.allocate((words + tiles.count + 1) * sizeof(uint64_t));
  tiles.words = mask.words = static_cast<uint64_t*>(mask.owner.get());
  tiles.offsets = mask.offsets = reinterpret_cast<int64_t*>(mask.words + words);

  const AlignedInput input(stream, x);
  const Indexer<1> indexer(merged(x.isEmpty() ? Layout<1>() : layoutOf(x)));
  const bool dense = indexer.isDense(test.width) && misalignment(input.data()) == 0;
  withWidth(test.width, [&](auto w) {
    launch(stream, tiles.count, packTiles<w()>, input.data(), indexer, mask.length,
           dense ? mask.length / kChunk : 0, LaneTest(test), tiles);
  });
  if (tiles.count > 1) launch(stream, 1, scanCounts, tiles.offsets + 1, tiles.count);
}

}  // namespace nd4j::cuda
