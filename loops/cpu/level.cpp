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

std::array<int64_t, Level::kMost> Level::packAbove(std::span<const Level> levels,
                                                   const std::byte* x, int64_t length,
                                                   uint64_t* words, int64_t pitch) {
  std::array<int64_t, kMost> counts{};
  List<Packing, kMost> runs;
  for (size_t k = 0; k < levels.size(); ++k, words += pitch) {
    if (levels[k].reads()) {
      runs.push_back({x, &levels[k].test_, words});
      continue;
    }
    counts[k] = levels[k].above_ == kAll ? length : 0;
    std::fill_n(words, ceilDiv(length, 64), counts[k] > 0 ? ~0ULL : 0);
    if (length % 64 != 0) words[length / 64] &= lowBits(length % 64);
  }
  if (!runs.empty()) kernels().packTogether(runs, length, kPrefetchBytes);
  const Packing* run = runs.begin();
  for (size_t k = 0; k < levels.size(); ++k) {
    if (levels[k].reads()) counts[k] = run++->nonzeros;
  }
  return counts;
}

}  // namespace nd4j::cpu
