// Compressed sparse rows from a Mask. The columns are the last coordinate of each set bit. A row's
// offset is that of the tile in which it starts, plus the set bits ahead of it in that tile.
#include "loops/cpu/backend.h"
#include "loops/cpu/kernels.h"
#include "loops/cpu/threads.h"
#include "loops/layout.h"

namespace nd4j::cpu {

void CpuBackend::indexRows(const Mask& mask, const Dims& lengths, const NDArray& columns,
                           const NDArray& offsets) const {
  auto* const ahead = static_cast<int64_t*>(offsets.buffer());
  if (columns.isEmpty()) return clear({}, ahead, offsets.lengthOf() * sizeof *ahead);

  int64_t* const axes[] = {static_cast<int64_t*>(columns.buffer())};
  expand({}, mask, lengths, {axes, 1, columns.lengthOf()});

  const int64_t rowLength = lengths[1];
  Team(mask.length / 8 + offsets.lengthOf() * 8)
      .run(ceilDiv(mask.length, kMaskTile), [&](int64_t tile, int /*worker*/) {
        const int64_t begin = tile * kMaskTile;
        const int64_t firstRow = ceilDiv(begin, rowLength);
        const int64_t endRow = std::min(ceilDiv(begin + kMaskTile, rowLength), lengths[0]);
        kernels().countAhead(mask.words + begin / 64, firstRow * rowLength - begin, rowLength,
                             mask.offsets[tile], {ahead + firstRow, ahead + endRow});
      });
  ahead[lengths[0]] = columns.lengthOf();
}

}  // namespace nd4j::cpu
