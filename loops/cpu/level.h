// A magnitude or a key, as a test that Kernels::pack applies.
#pragma once

#include "loops/cpu/kernels.h"

namespace nd4j::cpu {

class Level {
 public:
  /// For elements of a type that can be ranked.
  Level(DataType type, Magnitude magnitude);

  /// For the keys that Kernels::makeKeys writes. `key` may be -1.
  Level(const KeyRule& rule, int64_t key);

  /// Whether packAbove looks at the elements, which below zero and at NaN it need not.
  bool reads() const { return above_ == kSome; }

  static constexpr size_t kMost = 5;

  /// For each of at most kMost levels, sets one bit for each element above it, and counts those.
  /// Each level's words are `pitch` after the last one's.
  static std::array<int64_t, kMost> packAbove(std::span<const Level> levels, const std::byte* x,
                                              int64_t length, uint64_t* words, int64_t pitch);

 private:
  enum Above : uint8_t { kAll, kSome, kNone };

  Above above_;
  ZeroTest test_;
};

}  // namespace nd4j::cpu
