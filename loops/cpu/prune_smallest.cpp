// Pruning the k smallest: find where they end, pack the scores above that, and keep by those bits.
//
// A short line is ranked by its keys, while it is in the cache. A whole array or a long line gets a
// search first. Its threads cannot know how many ties lie ahead of their tiles, so they keep every
// tie and count them, and the tiles whose ties are to go are then done again.
#include <vector>

#include "core/overlap.h"
#include "loops/cpu/backend.h"
#include "loops/cpu/boxes.h"
#include "loops/cpu/cut.h"
#include "loops/cpu/level.h"
#include "loops/cpu/threads.h"

namespace nd4j::cpu {
namespace {

constexpr int64_t kTile = 4096;
constexpr int64_t kLongestShortLine = 1 << 17;
constexpr int kLargestGroup = 64;

/// The elements above `low` and not above `high` are the ties.
struct Boundary {
  Level low;
  Level high;

  /// Sets the bits of what stays: all above `high`, and the ties after the first `pruned`. Returns
  /// the number of ties, unless it prunes Cut::kEveryTie. `spare` is as long as `words`.
  int64_t packKept(const std::byte* scores, int64_t length, int64_t pruned, uint64_t* words,
                   uint64_t* spare) const {
    if (pruned == Cut::kEveryTie) {
      high.packAbove(scores, length, words);
      return 0;
    }
    const int64_t ties =
        low.packAbove(scores, length, words) - high.packAbove(scores, length, spare);
    for (int64_t w = 0; pruned > 0 && 64 * w < length; ++w) {
      uint64_t left = words[w] & ~spare[w];
      for (; left != 0 && pruned > 0; --pruned) left &= left - 1;
      words[w] = spare[w] | left;
    }
    return ties;
  }
};

/// The three arrays by position, in row-major order but with one axis moved to the end.
class Operands {
 public:
  Operands(const Pruned& arrays, std::optional<int> lastAxis)
      : x_(runOf(arrays.x, lastAxis)),
        score_(runOf(arrays.score, lastAxis)),
        out_(runOf(arrays.out, lastAxis)),
        ranksItself_(isSameView(arrays.x, arrays.score)),
        streaming_(out_.contiguous() && arrays.out.buffer() != arrays.x.buffer() &&
                   worthStreaming(arrays.out.lengthOf() * width())) {}

  int width() const { return x_.width(); }
  bool areContiguous() const { return x_.contiguous() && score_.contiguous() && out_.contiguous(); }
  /// The bytes that pruning an element reads and writes.
  int64_t traffic() const { return 2 * width() + (ranksItself_ ? 0 : score_.width()); }
  /// The buffer that `rewrite` needs for a range of this length.
  int64_t bufferFor(int64_t length) const {
    return areContiguous() ? 0 : ceilDiv(length * (traffic() - width()), 64) * 64;
  }

  /// Prunes a range, in lines of `lineLength`. `packKept(scores)` gives each line's bits.
  template <class PackKept>
  void rewrite(int64_t begin, int64_t length, int64_t lineLength, std::byte* buffer,
               const PackKept& packKept) const {
    const std::byte* const values = x_.view(begin, length, buffer);
    const std::byte* scores = values;
    if (!ranksItself_) {
      scores = score_.view(begin, length, areContiguous() ? buffer : buffer + length * width());
    }
    std::byte* const to = out_.contiguous() ? out_.contiguous() + begin * width() : buffer;
    for (int64_t at = 0; at < length; at += lineLength) {
      kernels().keep(packKept(scores + at * score_.width()), values + at * width(),
                     to + at * width(), lineLength, width(), streaming_);
    }
    if (!out_.contiguous()) out_.scatter(begin, length, buffer);
  }

 private:
  static Run runOf(const NDArray& array, std::optional<int> lastAxis) {
    const auto width = static_cast<int>(array.sizeOfT());
    Layout<1> layout;
    for (int k = 0; k < array.rankOf(); ++k) {
      layout.push_back({array.lengths()[k], {array.strides()[k] * width}});
    }
    if (lastAxis) std::rotate(&layout[*lastAxis], &layout[*lastAxis] + 1, layout.end());
    return {bytesOf(array), std::move(layout), width};
  }

  Run x_;
  Run score_;
  Run out_;
  bool ranksItself_;
  bool streaming_;
};

void pruneShortLines(const Pruned& arrays, int axis, int64_t k) {
  const Operands operands(arrays, axis);
  const KeyRule rule = keyRule(arrays.score.dataType());
  const int64_t length = arrays.x.sizeAt(axis);
  const int64_t lines = arrays.x.lengthOf() / length;
  // Lines that lie across memory are gathered in runs only if a piece has many of them.
  const int64_t pieceBytes = operands.areContiguous() ? kBoxBytes : 1 << 20;
  const int64_t piece = std::clamp<int64_t>(pieceBytes / operands.traffic() / length, 1, lines);

  const int64_t wordCount = ceilDiv(length, 64);
  const int64_t keyBytes = 64 * wordCount * rule.width;
  const int64_t bufferBytes = operands.bufferFor(piece * length);
  const int64_t scratchBytes = keyBytes + bufferBytes + 2 * wordCount * 8;
  const Team team(arrays.x.lengthOf() * operands.traffic(), scratchBytes);
  Scratch scratch(team.size(), scratchBytes);
  team.runRanges(ceilDiv(lines, piece), [&](int64_t first, int64_t end, int worker) {
    std::byte* const keys = scratch.of(worker);
    auto* const words = reinterpret_cast<uint64_t*>(keys + keyBytes + bufferBytes);
    int64_t guess = -1;
    const auto packKept = [&](const std::byte* scores) {
      kernels().makeKeys(scores, length, rule, keys);
      const Split split = kernels().split(keys, length, rule, k, guess, false);
      guess = split.high;
      const int64_t ties = split.atMostHigh == k ? Cut::kEveryTie : k - split.atMostLow;
      const Boundary boundary{{rule, split.low}, {rule, split.high}};
      boundary.packKept(keys, length, ties, words, words + wordCount);
      return words;
    };
    for (int64_t line = first * piece; line < std::min(end * piece, lines); line += piece) {
      operands.rewrite(line * length, std::min(piece, lines - line) * length, length,
                       keys + keyBytes, packKept);
    }
  });
}

void pruneWhole(const Pruned& arrays, int64_t k) {
  const Cut cut = findCut(std::array{&arrays.score}, k);
  pruneUpTo(cut.magnitude, cut.tiesAmong(k), arrays.x, arrays.score, arrays.out);
}

/// The line along `axis` that is number `index` in row-major order.
NDArray lineOf(const NDArray& array, int axis, int64_t index) {
  int64_t offset = 0;
  for (int k = array.rankOf() - 1; k >= 0; --k) {
    if (k == axis) continue;
    offset += index % array.lengths()[k] * array.strides()[k];
    index /= array.lengths()[k];
  }
  return {bytesOf(array) + offset * static_cast<int64_t>(array.sizeOfT()),
          array.dataType(),
          {array.lengths()[axis]},
          {array.strides()[axis]}};
}

}  // namespace

int64_t pruneUpTo(Magnitude magnitude, int64_t ties, const NDArray& x, const NDArray& score,
                  const NDArray& out) {
  const int64_t length = x.lengthOf();
  const Operands operands({x, score, out}, std::nullopt);
  const Boundary boundary{{score.dataType(), magnitude - 1}, {score.dataType(), magnitude}};
  const int64_t bufferBytes = operands.bufferFor(std::min(kTile, length));
  const Team team(length * operands.traffic(), bufferBytes);
  Scratch buffers(team.size(), bufferBytes);
  const auto pruneTile = [&](int64_t tile, int64_t pruned, int worker) {
    const int64_t part = std::min(kTile, length - tile * kTile);
    uint64_t words[2][kTile / 64];
    int64_t found = 0;
    operands.rewrite(tile * kTile, part, part, buffers.of(worker), [&](const std::byte* scores) {
      found = boundary.packKept(scores, part, pruned, words[0], words[1]);
      return words[0];
    });
    return found;
  };

  const int64_t tiles = ceilDiv(length, kTile);
  if (ties == Cut::kEveryTie) {
    team.run(tiles, [&](int64_t tile, int worker) { pruneTile(tile, ties, worker); });
    return ties;
  }
  std::vector<int16_t> tiesIn(tiles);
  team.run(tiles, [&](int64_t tile, int worker) {
    tiesIn[tile] = static_cast<int16_t>(pruneTile(tile, 0, worker));
  });
  int64_t whole = 0;  // the tiles that lose every tie
  while (whole < tiles && tiesIn[whole] <= ties) ties -= tiesIn[whole++];
  team.run(std::min(whole + 1, tiles), [&](int64_t tile, int worker) {
    if (tiesIn[tile] > 0) pruneTile(tile, tile < whole ? Cut::kEveryTie : ties, worker);
  });
  return whole == tiles ? ties : 0;
}

void CpuBackend::pruneSmallest(const Pruned& arrays, int64_t k, std::optional<int> axis) const {
  const auto& [x, score, out] = arrays;
  const int64_t length = axis ? x.sizeAt(*axis) : x.lengthOf();
  if (k == 0) {
    if (!isSameView(x, out)) copy(x, out);
  } else if (!axis || length == x.lengthOf()) {
    pruneWhole(contiguous(arrays), k);
  } else if (length <= kLargestGroup) {
    pruneGroups(arrays, *axis, static_cast<int>(length - k), static_cast<int>(length));
  } else if (length <= kLongestShortLine) {
    pruneShortLines(arrays, *axis, k);
  } else {
    for (int64_t line = 0; line < x.lengthOf() / length; ++line) {
      pruneWhole({lineOf(x, *axis, line), lineOf(score, *axis, line), lineOf(out, *axis, line)}, k);
    }
  }
}

}  // namespace nd4j::cpu
