// Compressed sparse rows from a mask. The values and the columns are the mask's hits, as elements
// and as coordinates. A row's offset is the number of set bits ahead of its start.
#pragma once

#include "loops/cuda/compress.cuh"
#include "loops/sparse_rows.h"

namespace nd4j::cuda {

/// A block takes a tile. Each thread writes the offsets of the rows that start in its word.
NDOPS_KERNEL findRowOffsets(Tiles tiles, int64_t rows, Divider rowLength, int64_t* offsets) {
  const int64_t first = blockIdx.x * tiles.chunksEach;
  int64_t ahead = tiles.offsets[blockIdx.x];
  for (int64_t chunk = first; chunk < least(first + tiles.chunksEach, tiles.chunks); ++chunk) {
    const int64_t index = chunk * kThreads + threadIdx.x;
    const uint64_t word = tiles.words[index];
    const Sums<int> sums = blockSums(__popcll(word));
    int64_t row = rowLength.quotient(64 * index + rowLength.divisor() - 1);
    for (int64_t bit = row * rowLength.divisor() - 64 * index; bit < 64 && row < rows;
         bit += rowLength.divisor()) {
      offsets[row++] = ahead + sums.before + __popcll(word & ~(UINT64_MAX << bit));
    }
    ahead += sums.total;
  }
  if (gridThread() == 0) offsets[rows] = tiles.offsets[tiles.count];
}

inline void compressRows(const Stream& stream, const NDArray& x, const Mask& mask, const Csr& out) {
  auto* const offsets = static_cast<int64_t*>(out.offsets.buffer());
  const int64_t hits = out.values.lengthOf();
  if (hits == 0) return stream.clear(offsets, out.offsets.lengthOf() * sizeof(int64_t));

  const int64_t rowLength = x.lengths()[1];
  compress(stream, x, mask, 1, out.values);
  // With the outer axis left out, a hit's coordinate wraps at the end of each row.
  auto* const columns = static_cast<int64_t*>(out.columns.buffer());
  expand(stream, mask, {rowLength}, {{&columns, 1}, 1, hits});
  const Tiles tiles(stream, mask);
  launch(stream, tiles.count, findRowOffsets, tiles, x.lengths()[0], Divider(rowLength), offsets);
}

}  // namespace nd4j::cuda
