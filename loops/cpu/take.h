// Copying the entries at the positions that Kernels::findHits lists.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nd4j::cpu {

/// Copies entries of `size` bytes, side by side. `from` is the entry at position `first`. The
/// positions ascend, and there is at least one.
using Taker = void (*)(std::span<const uint16_t> positions, int64_t first, const std::byte* from,
                       std::byte* to, int64_t size);

Taker takerOf(int64_t size, bool streaming);

}  // namespace nd4j::cpu
