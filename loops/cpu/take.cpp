#include "loops/cpu/take.h"

#include <array>
#include <bit>
#include <cstring>

namespace nd4j::cpu {
namespace {

/// A `Size` of 0 stands for any `size`.
template <int64_t Size>
void take(std::span<const uint16_t> positions, int64_t first, const std::byte* from, std::byte* to,
          int64_t size) {
  if (Size != 0) size = Size;
  // With a hit in most cache lines, the lines ahead will be wanted too.
  constexpr int64_t kAhead = 4096;
  const bool dense = std::ssize(positions) * 64 >= (positions.back() - positions.front()) * size;
#pragma GCC unroll 4
  for (const uint16_t position : positions) {
    const std::byte* entry = from + (position - first) * size;
    if (Size >= 4 && dense) {
      __builtin_prefetch(entry + kAhead, 0, 2);
      __builtin_prefetch(to + kAhead, 1);
    }
    std::memcpy(to, entry, size);
    to += size;
  }
}

void takeStreaming(std::span<const uint16_t> positions, int64_t first, const std::byte* from,
                   std::byte* to, int64_t size) {
  for (const uint16_t position : positions) {
    kernels().stream(std::exchange(to, to + size), from + (position - first) * size, size);
  }
}

}  // namespace

Taker takerOf(int64_t size, bool streaming) {
  constexpr int64_t kShortestStreamed = 1024;
  if (streaming && size >= kShortestStreamed) return takeStreaming;
  constexpr std::array kTakers{take<1>, take<2>, take<4>, take<8>, take<16>};
  const auto bytes = static_cast<uint64_t>(size);
  return size <= 16 && std::has_single_bit(bytes) ? kTakers[std::countr_zero(bytes)] : take<0>;
}

}  // namespace nd4j::cpu
