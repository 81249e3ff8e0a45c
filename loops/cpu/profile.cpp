// The array is packed into bits once, in row-major or column-major order, whichever it lies in. The
// bits are then [planes, lines, slices, depth]: of axes 0 and 1, one numbers the lines and the
// other the slices of a line, and the remaining axes are outside or inside them. Every figure comes
// from the bits, which are an eighth of the input or less.
#include <atomic>
#include <cstring>

#include "loops/cpu/backend.h"
#include "loops/cpu/sheets.h"
#include "loops/cpu/threads.h"

namespace nd4j::cpu {
namespace {

struct Lines {
  Lines(const NDArray& x, bool isColumnMajor)
      : axis(isColumnMajor ? 1 : 0), count(x.lengths()[axis]), slices(x.lengths()[1 - axis]) {
    (isColumnMajor ? planes : depth) = x.lengthOf() / (count * slices);
  }

  int64_t length() const { return slices * depth; }

  int axis;
  int64_t count;
  int64_t slices;
  int64_t planes = 1;
  int64_t depth = 1;
};

// A line must have more than one bit if it can: to Kernels::countColumns, one bit means a run.
bool isColumnMajor(const NDArray& x, const Layout<1>& axes) {
  if (x.lengths()[0] == 1 || x.lengths()[0] == x.lengthOf()) return x.lengths()[0] > 1;
  return coarseness(axes[0].strides[0]) < coarseness(axes.back().strides[0]);
}

// ORs `length` bits into `merged`, and returns whether any is set.
bool mergeLine(const uint64_t* __restrict words, int64_t position, int64_t length,
               uint64_t* __restrict merged) {
  const int64_t whole = (length - 1) / 64;
  uint64_t any = bitsAt(words, position + whole * 64) & lowBits(length - whole * 64);
  merged[whole] |= any;
  const uint64_t* from = words + position / 64;
  if (const int64_t shift = position % 64; shift == 0) {
    for (int64_t w = 0; w < whole; ++w) {
      merged[w] |= from[w];
      any |= from[w];
    }
  } else {
    for (int64_t w = 0; w < whole; ++w) {
      const uint64_t word = from[w] >> shift | from[w + 1] << (64 - shift);
      merged[w] |= word;
      any |= word;
    }
  }
  return any != 0;
}

// Turns each run of `depth` bits into a byte that says whether any of them is set.
void spread(const uint64_t* words, int64_t runs, int64_t depth, uint8_t* flags) {
  int64_t run = 0;
  for (; depth == 1 && run + 8 <= runs; run += 8) {
    const uint64_t copies = reinterpret_cast<const uint8_t*>(words)[run / 8] * 0x0101010101010101U;
    const uint64_t eight =
        ((copies & 0x8040201008040201U) + 0x7f7f7f7f7f7f7f7fU) >> 7 & 0x0101010101010101U;
    std::memcpy(flags + run, &eight, sizeof eight);
  }
  for (; run < runs; ++run) {
    uint64_t any = 0;
    for (int64_t at = 0; at < depth && any == 0; at += 64) {
      any = bitsAt(words, run * depth + at) & lowBits(std::min<int64_t>(depth - at, 64));
    }
    flags[run] = any != 0;
  }
}

// `merged` is zeroed, and has room for a line and one word more.
void findLive(const uint64_t* words, const Lines lines, uint64_t* merged, uint8_t* const live[2]) {
  uint8_t* liveLines = live[lines.axis];
  std::memset(liveLines, 0, lines.count);
  int64_t position = 0;
  for (int64_t plane = 0; plane < lines.planes; ++plane) {
    for (int64_t line = 0; line < lines.count; ++line, position += lines.length()) {
      liveLines[line] |= mergeLine(words, position, lines.length(), merged);
    }
  }
  spread(merged, lines.slices, lines.depth, live[1 - lines.axis]);
}

// Adds `count` lines, which start at `position`, to one line of cells that are `step` apart.
void addLines(const uint64_t* words, int64_t position, int64_t count, const Lines& lines,
              const Cells& cells, int64_t* cell, int64_t step) {
  int64_t sums[kTileColumns + 64];
  int64_t cellEnd = cells.endOf(0, lines.slices);
  for (int64_t start = 0; start < lines.length(); start += kTileColumns) {
    const int64_t end = std::min(start + kTileColumns, lines.length());
    // The kernel starts at a word, so it also counts the columns from there to ours.
    const int64_t lead = (position + start) % 64;
    std::fill_n(sums, lead + end - start, 0);
    kernels().countColumns(
        {words + (position + start) / 64, 1, count, lead + end - start, lines.length()}, sums);
    for (int64_t at = start; at < end;) {
      if (at == cellEnd * lines.depth) {
        cellEnd += std::min(cells.size, lines.slices - cellEnd);
        cell += step;
      }
      int64_t sum = 0;
      for (const int64_t stop = std::min(cellEnd * lines.depth, end); at < stop; ++at) {
        sum += sums[lead + at - start];
      }
      *cell += sum;
    }
  }
}

void fillGrid(const uint64_t* words, const Lines& lines, const Cells cells[2], int64_t* grid) {
  const Cells& along = cells[lines.axis];
  const Cells& across = cells[1 - lines.axis];
  const int64_t alongCount = along.count(lines.count);
  const int64_t acrossCount = across.count(lines.slices);
  const int64_t alongStep = lines.axis == 0 ? acrossCount : 1;
  const int64_t acrossStep = lines.axis == 0 ? 1 : alongCount;
  std::fill_n(grid, alongCount * acrossCount, 0);
  for (int64_t plane = 0; plane < lines.planes; ++plane) {
    for (int64_t line = 0, cell = 0; line < lines.count; ++cell) {
      const int64_t end = along.endOf(line, lines.count);
      addLines(words, (plane * lines.count + line) * lines.length(), end - line, lines, across,
               grid + cell * alongStep, acrossStep);
      line = end;
    }
  }
}

int64_t violationsOf(const uint64_t* words, const NDArray& x, bool columnMajor,
                     const ProfileRequest& request) {
  if (request.n == request.m) return 0;
  int64_t inside = 1;
  for (int k = 0; k < x.rankOf(); ++k) {
    if (columnMajor ? k < request.axis : k > request.axis) inside *= x.lengths()[k];
  }
  const int64_t sheets = x.lengthOf() / (request.m * inside);
  return kernels().countCrowdedColumns({words, sheets, request.m, inside, inside}, request.n);
}

}  // namespace

void CpuBackend::profile(const NDArray& x, const ProfileRequest& request,
                         const ProfileOutputs& out) const {
  const int64_t length = x.lengthOf();
  if (x.rankOf() < 2) {
    count(x, request.test, allAxes(x.rankOf()), Tally::kZeros, {out.zeros, INT64, {}});
    *out.violations = -1;
    return;
  }
  const int64_t cells = request.cells[0].count(x.sizeAt(0)) * request.cells[1].count(x.sizeAt(1));
  if (x.isEmpty()) {
    *out.zeros = 0;
    *out.violations = -1;
    for (const int axis : {0, 1}) std::fill_n(out.live[axis], x.sizeAt(axis), 0);
    std::fill_n(out.grid, cells, 0);
    return;
  }

  Layout<1> axes = layoutOf(x);
  const bool columnMajor = isColumnMajor(x, axes);
  if (columnMajor) std::ranges::reverse(axes);
  const SheetReader reader({bytesOf(x), std::move(axes), request.test.width}, request.test);
  const Lines lines(x, columnMajor);

  // The kernels may read two words past the bits.
  const int64_t bitWords = ceilDiv(length, 64);
  const int64_t zeroedWords = 2 + ceilDiv(lines.length(), 64) + 1;
  Scratch scratch(1, (bitWords + zeroedWords) * 8);
  auto* const words = reinterpret_cast<uint64_t*>(scratch.of(0));
  std::fill_n(words + bitWords, zeroedWords, 0);

  const Team team(length * request.test.width);
  std::atomic<int64_t> nonzeros = 0;
  team.run(ceilDiv(length, kTileBits), [&](int64_t tile, int /*worker*/) {
    const int64_t begin = tile * kTileBits;
    nonzeros += reader.pack(begin, std::min(kTileBits, length - begin), words + begin / 64);
  });
  *out.zeros = length - nonzeros;

  team.run(3, [&](int64_t figure, int /*worker*/) {
    if (figure == 0) {
      findLive(words, lines, words + bitWords + 2, out.live);
    } else if (figure == 1) {
      *out.violations = request.axis < 0 ? -1 : violationsOf(words, x, columnMajor, request);
    } else if (cells == 1) {
      *out.grid = nonzeros;
    } else {
      fillGrid(words, lines, request.cells, out.grid);
    }
  });
}

}  // namespace nd4j::cpu
