// N:M pruning. In row-major order the array is [sheets, m, columns], and each column of each sheet
// is one group. A tile is a few whole sheets, or a strip of one: its keys are made, the largest are
// marked, and those bits keep the elements.
#include <cstring>

#include "core/overlap.h"
#include "loops/cpu/backend.h"
#include "loops/cpu/boxes.h"
#include "loops/cpu/kernels.h"
#include "loops/cpu/threads.h"

namespace nd4j::cpu {
namespace {

constexpr int64_t kTile = 4096;

/// How the array is cut into tiles. A tile is `runs` runs of adjacent elements, a row apart.
struct Tiling {
  Tiling(int64_t length, int64_t columns, int m)
      : whole(length), rowLength(columns), step(columns) {
    if (m * columns <= kTile) {
      const int64_t sheets = kTile / (m * columns);
      runLength = std::min((sheets < 64 ? sheets : sheets / 64 * 64) * m * columns, length);
    } else {
      runs = m;
      runLength = step = kTile / m / 64 * 64;
      whole = columns;
    }
    across = ceilDiv(whole, runLength);
    count = length / (runs * whole) * across;
  }

  int64_t beginOf(int64_t tile) const {
    return tile / across * runs * whole + tile % across * runLength;
  }
  int64_t runLengthOf(int64_t tile) const {
    return std::min(runLength, whole - tile % across * runLength);
  }

  int64_t whole;  ///< What is cut into runs: the array, or a row.
  int64_t rowLength;
  int64_t step;  ///< Between the keys of a group, once the runs are side by side.
  int64_t runs = 1;
  int64_t runLength;  ///< At most.
  int64_t across;
  int64_t count;
};

void pruneTiles(const Pruned& arrays, const Tiling& tiling, int n, int m, bool streaming) {
  const auto width = static_cast<int>(arrays.x.sizeOfT());
  const KeyRule rule = keyRule(arrays.score.dataType());
  const Run scores(bytesOf(arrays.score), layoutOf(arrays.score), rule.width);
  const int64_t tileLength = ceilDiv(tiling.runs * tiling.runLength, 64) * 64;
  const int64_t tileBytes = tileLength * rule.width;

  Scratch places(1, tileBytes);
  for (int64_t k = 0, place = 0; k < tileLength; place = place + 1 == m ? 0 : place + 1) {
    for (const int64_t end = std::min(k + tiling.step, tileLength); k < end; ++k) {
      std::memcpy(places.of(0) + k * rule.width, &place, rule.width);
    }
  }
  // The keys have a tile's room on each side, which is read and ignored. Scores are gathered there.
  const Team team(arrays.x.lengthOf() * (2 * width + rule.width), 3 * tileBytes);
  Scratch scratch(team.size(), 3 * tileBytes);
  const Kernels& simd = kernels();
  team.run(tiling.count, [&](int64_t tile, int worker) {
    std::byte* const keys = scratch.of(worker) + tileBytes;
    const int64_t begin = tiling.beginOf(tile);
    const int64_t length = tiling.runLengthOf(tile);
    for (int64_t run = 0; run < tiling.runs; ++run) {
      simd.makeKeys(scores.view(begin + run * tiling.rowLength, length, scratch.of(worker)), length,
                    rule, keys + run * tiling.runLength * rule.width);
    }
    uint64_t words[kTile / 64];
    simd.markLargest({keys, places.of(0), tileLength, tiling.step, m, rule.width}, n, words);
    for (int64_t run = 0; run < tiling.runs; ++run) {
      const int64_t at = (begin + run * tiling.rowLength) * width;
      simd.keep(words + run * tiling.runLength / 64, bytesOf(arrays.x) + at,
                bytesOf(arrays.out) + at, length, width, streaming);
    }
  });
}

}  // namespace

Pruned CpuBackend::contiguous(const Pruned& arrays) const {
  const auto& [x, score, out] = arrays;
  if (x.isContiguous()) return arrays;
  copy(x, out);
  return {out, isSameView(x, score) ? out : score, out};
}

void CpuBackend::pruneGroups(const Pruned& given, int axis, int n, int m) const {
  const Pruned arrays = contiguous(given);
  const NDArray& x = arrays.x;
  const KeyRule rule = keyRule(arrays.score.dataType());
  const auto bytes = static_cast<int64_t>(x.lengthOf() * x.sizeOfT());
  const bool streaming = x.buffer() != arrays.out.buffer() && worthStreaming(bytes);
  int64_t columns = 1;
  for (int k = axis + 1; k < x.rankOf(); ++k) columns *= x.lengths()[k];

  const auto pruneAdjacent = kernels().pruneAdjacent;
  if (!pruneAdjacent || columns > 1 || !isSameView(x, arrays.score) || !canPruneAdjacent(rule, m)) {
    return pruneTiles(arrays, Tiling(x.lengthOf(), columns, m), n, m, streaming);
  }
  Team(2 * bytes).runRanges(ceilDiv(bytes, 64), [&](int64_t first, int64_t end, int /*worker*/) {
    pruneAdjacent(bytesOf(x) + 64 * first, bytesOf(arrays.out) + 64 * first,
                  (std::min(64 * end, bytes) - 64 * first) / rule.width, rule, n, m, streaming);
  });
}

}  // namespace nd4j::cpu
