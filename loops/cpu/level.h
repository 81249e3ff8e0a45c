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

  /// Sets one bit for each element above the level, and returns how many there are.
  int64_t packAbove(const std::byte* x, int64_t length, uint64_t* words) const;

 private:
  enum Above : uint8_t { kAll, kSome, kNone };

  Above above_;
  ZeroTest test_;
};

}  // namespace nd4j::cpu
