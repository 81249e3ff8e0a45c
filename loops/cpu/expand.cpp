// From a Mask to coordinates. Each tile knows where its hits go, so tiles are independent, and each
// thread is the first to touch its own part of the output.
#include "loops/cpu/backend.h"
#include "loops/cpu/kernels.h"
#include "loops/cpu/take.h"
#include "loops/cpu/threads.h"

namespace nd4j::cpu {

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

}  // namespace nd4j::cpu
