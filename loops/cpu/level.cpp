#include "loops/cpu/level.h"

#include "loops/layout.h"

namespace nd4j::cpu {

Level::Level(DataType type, Magnitude magnitude)
    : above_(magnitude < 0               ? kAll
             : magnitude < kNanMagnitude ? kSome
                                         : kNone) {
  if (above_ == kSome) test_ = zeroTest(type, valueOf(magnitude));
}

Level::Level(const KeyRule& rule, int64_t key)
    : above_(key < 0 ? kAll : kSome),
      test_{.width = rule.width,
            .mask = lowBits(8 * rule.width),
            .bias = 1ULL << (8 * rule.width - 1),
            .limit = static_cast<uint64_t>(key)} {}

int64_t Level::packAbove(const std::byte* x, int64_t length, uint64_t* words) const {
  if (above_ == kSome) return kernels().pack(x, length, test_, words);
  std::fill_n(words, ceilDiv(length, 64), above_ == kAll ? ~0ULL : 0);
  if (above_ == kNone) return 0;
  if (length % 64 != 0) words[length / 64] = lowBits(length % 64);
  return length;
}

}  // namespace nd4j::cpu
