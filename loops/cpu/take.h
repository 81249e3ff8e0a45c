// Listing the set bits of a tile, and copying the entries at those positions.
#pragma once

#include <span>
#include <utility>

#include "loops/cpu/kernels.h"
#include "loops/layout.h"

namespace nd4j::cpu {

/// The positions of the set bits within one tile of a mask.
class TileHits {
 public:
  explicit TileHits(const Mask& mask) : mask_(mask) {}

  std::span<const uint16_t> of(int64_t tile) {
    const int64_t hits = mask_.offsets[tile + 1] - mask_.offsets[tile];
    if (std::exchange(tile_, tile) != tile && hits > 0) {
      const int64_t length = std::min(kMaskTile, mask_.length - tile * kMaskTile);
      kernels().findHits(mask_.words + tile * (kMaskTile / 64), ceilDiv(length, 64), hits,
                         positions_);
    }
    return {positions_, static_cast<size_t>(hits)};
  }

 private:
  const Mask& mask_;
  int64_t tile_ = -1;
  uint16_t positions_[kMaskTile + kHitSlack];
};

/// Copies entries of `size` bytes, side by side. `from` is the entry at position `first`. The
/// positions ascend, and there is at least one.
using Taker = void (*)(std::span<const uint16_t> positions, int64_t first, const std::byte* from,
                       std::byte* to, int64_t size);

Taker takerOf(int64_t size, bool streaming);

}  // namespace nd4j::cpu
