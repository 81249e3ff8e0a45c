// Runs of bits in an array of 64-bit words. Bit k is bit k % 64 of word k / 64, from the lowest.
#pragma once

#include <cstdint>

namespace nd4j {

/// The 64 bits from `position` on. It reads the word after the one that holds `position`.
constexpr uint64_t bitsAt(const uint64_t* words, int64_t position) {
  const uint64_t* first = words + (position >> 6);
  const int shift = static_cast<int>(position & 63);
  return first[0] >> shift | first[1] << 1 << (63 - shift);
}

/// The lowest `count` bits, for a count from 1 to 64.
constexpr uint64_t lowBits(int64_t count) { return ~0ULL >> (64 - count); }

}  // namespace nd4j
