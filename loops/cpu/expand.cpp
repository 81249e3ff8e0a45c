// From a Mask to coordinates or to the kept elements. Each tile knows where its hits go, so tiles
// are independent, and each thread is the first to touch its own part of the output.
#include "loops/cpu/backend.h"
#include "loops/cpu/boxes.h"
#include "loops/cpu/kernels.h"
#include "loops/cpu/take.h"
#include "loops/cpu/threads.h"

namespace nd4j::cpu {
namespace {

/// Walks the entries of [any, mask.length, inner], a piece at a time.
struct Compressor {
  const Run& x;
  const Mask& mask;
  int64_t inner;
  int64_t entrySize;
  int64_t hits;
  std::byte* out;
  Taker takeEntries;

  /// `buffer` has room for the piece, unless that is a single entry or x is contiguous.
  void compress(int64_t begin, int64_t end, TileHits& tileHits, std::byte* buffer) const {
    const std::byte* piece = x.contiguous() ? x.contiguous() + begin * entrySize : nullptr;
    int64_t outer = begin / mask.length;
    int64_t bit = begin % mask.length;
    for (int64_t entry = begin; entry < end;) {
      const int64_t tile = bit / kMaskTile;
      const int64_t first = bit % kMaskTile;
      const int64_t length = std::min({end - entry, kMaskTile - first, mask.length - bit});
      const auto all = tileHits.of(tile);
      const auto from = first == 0 ? all.begin() : std::ranges::lower_bound(all, first);
      const bool toEnd = all.empty() || all.back() < first + length;
      const std::span kept(from, toEnd ? all.end() : std::ranges::lower_bound(all, first + length));
      std::byte* to = out + (outer * hits + mask.offsets[tile] + (from - all.begin())) * entrySize;

      if (!kept.empty() && piece == nullptr && end - begin == 1) {
        x.gather(begin * inner, inner, to);
      } else if (!kept.empty()) {
        if (piece == nullptr) x.gather(begin * inner, (end - begin) * inner, buffer);
        if (piece == nullptr) piece = buffer;
        takeEntries(kept, first, piece + (entry - begin) * entrySize, to, entrySize);
      }
      entry += length;
      bit += length;
      if (bit == mask.length) {
        bit = 0;
        ++outer;
      }
    }
  }
};

}  // namespace

void CpuBackend::expand(const Device& device, const Mask& mask, const Dims& lengths,
                        const Coordinates& out) const {
  const int64_t* const end = mask.offsets + ceilDiv(mask.length, kMaskTile);
  const int64_t tiles =
      std::lower_bound<const int64_t*>(mask.offsets, end, out.capacity) - mask.offsets;
  const auto rowSize = static_cast<int64_t>(lengths.size() * sizeof(int64_t));
  const int64_t bytes = std::min(hits(device, mask), out.capacity) * rowSize;
  const Team team(tiles * kMaskTile / 2 + bytes);
  team.run(tiles, [&](int64_t tile, int /*worker*/) {
    TileHits tileHits(mask);
    const auto positions = tileHits.of(tile);
    const int64_t wanted =
        std::min<int64_t>(std::ssize(positions), out.capacity - mask.offsets[tile]);
    if (wanted == 0) return;
    kernels().coordinates(positions.data(), wanted, tile * kMaskTile, lengths, out,
                          mask.offsets[tile], worthStreaming(bytes));
  });
}

void CpuBackend::pad(const Mask& mask, int64_t fill, const NDArray& rows,
                     const NDArray& total) const {
  const int64_t count = hits(total.device(), mask);
  *static_cast<int64_t*>(total.buffer()) = count;
  if (rows.isEmpty() || count >= rows.lengths()[0]) return;
  int64_t* const rest = static_cast<int64_t*>(rows.buffer()) + count * rows.lengths()[1];
  const int64_t length = rows.lengthOf() - count * rows.lengths()[1];
  Team(length * static_cast<int64_t>(sizeof fill))
      .runRanges(length, [&](int64_t begin, int64_t end, int /*worker*/) {
        std::fill(rest + begin, rest + end, fill);
      });
}

void CpuBackend::compress(const NDArray& x, const Mask& mask, int64_t inner,
                          const NDArray& out) const {
  // A transposed array is gathered in runs only if a piece spans many of its rows.
  constexpr int64_t kStridedPiece = 1 << 20;
  const auto width = static_cast<int>(x.sizeOfT());
  const Run elements(bytesOf(x), layoutOf(x), width);
  const Compressor compressor{elements,
                              mask,
                              inner,
                              inner * width,
                              hits(x.device(), mask),
                              bytesOf(out),
                              takerOf(inner * width, worthStreaming(out.lengthOf() * width))};
  const int64_t entries = x.lengthOf() / inner;
  const int64_t pieceSize = elements.contiguous() ? kBoxBytes : kStridedPiece;
  const int64_t piece = std::clamp<int64_t>(pieceSize / compressor.entrySize, 1, entries);

  const Team team((x.lengthOf() + out.lengthOf()) * width);
  Scratch scratch(team.size(),
                  elements.contiguous() || piece == 1 ? 0 : piece * compressor.entrySize);
  team.runRanges(ceilDiv(entries, piece), [&](int64_t first, int64_t end, int worker) {
    TileHits tileHits(mask);
    for (int64_t begin = first * piece; begin < end * piece; begin += piece) {
      compressor.compress(begin, std::min(begin + piece, entries), tileHits, scratch.of(worker));
    }
  });
}

}  // namespace nd4j::cpu
