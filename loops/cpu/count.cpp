// Counting along axes. In memory order, and with neighbours of one kind joined, the axes are by
// turns kept and summed. The innermost three are taken as [sheets, rows, columns], with the rows
// summed; any of them may have length 1, and the rest are loops around those.
//
// A task owns a block of at most kTileColumns sums, and adds tiles of bits into it. Only when there
// are too few blocks to go round are the summed axes split as well.
#include <atomic>
#include <cstring>

#include "loops/cpu/backend.h"
#include "loops/cpu/sheets.h"
#include "loops/cpu/threads.h"

namespace nd4j::cpu {
namespace {

struct SheetShape {
  int64_t sheets = 1;
  int64_t rows = 1;
  int64_t columns = 1;

  int64_t length() const { return sheets * rows * columns; }
};

/// The axes of a count. The outer ones' strides are positions in memory order.
struct Nest {
  /// `axes` are in memory order, and their second stride, the output's, is 0 where they are summed.
  explicit Nest(const Layout<2>& axes) {
    size_t left = axes.size();
    const auto take = [&](bool isSummed) {
      int64_t length = 1;
      while (left > 0 && (axes[left - 1].strides[1] == 0) == isSummed)
        length *= axes[--left].length;
      return length;
    };
    inner.columns = take(false);
    inner.rows = take(true);
    inner.sheets = take(false);
    // Tiles this small would cost more than they hold. Count each of their elements as a column,
    // along the next summed axis, and add the columns up afterwards.
    constexpr int64_t kTooSmall = 512;
    if (left > 0 && inner.length() <= kTooSmall) {
      folded = inner;
      inner.columns = folded.length();
      inner.rows = take(true);
      inner.sheets = take(false);
    }
    int64_t stride = inner.length();
    while (left > 0) {
      for (Layout<1>* loops : {&summed, &kept}) {
        const int64_t length = take(loops == &summed);
        loops->push_back({length, {std::exchange(stride, stride * length)}});
      }
    }
    std::ranges::reverse(kept);
  }

  SheetShape inner;
  SheetShape folded;  ///< What each row of `inner` is made of, if its rows are more than 1.
  Layout<1> kept;
  Layout<1> summed;
};

/// Writes finished counts to their places in the output.
class Results {
 public:
  Results(Run places, DataType type, Tally tally, int64_t elements)
      : places_(std::move(places)), type_(type), tally_(tally), elements_(elements) {}

  /// Overwrites `nonzeros`.
  void write(int64_t begin, int64_t length, int64_t* nonzeros) const {
    const int width = places_.width();
    if (std::byte* data = places_.contiguous(); data && width == sizeof(int64_t)) {
      return kernels().tally(nonzeros, length, elements_, tally_, data + begin * width);
    }
    kernels().tally(nonzeros, length, elements_, tally_, nonzeros);
    auto* values = reinterpret_cast<std::byte*>(nonzeros);
    for (int64_t k = 0; width < 8 && k < length; ++k) {
      detail::convert(nonzeros + k, DOUBLE, values + k * width, type_);
    }
    places_.scatter(begin, length, values);
  }

 private:
  Run places_;
  DataType type_;
  Tally tally_;
  int64_t elements_;
};

class Counter {
 public:
  /// A range of the sums, which are numbered in the input's memory order.
  struct Range {
    int64_t begin;
    int64_t length;
  };

  Counter(const SheetReader& reader, const Nest& nest, int width)
      : reader_(reader), nest_(nest), inner_(nest.inner) {
    const int64_t tile = tileLength(width);
    tile_.columns = std::min(inner_.columns, kTileColumns);
    tile_.rows = std::min(inner_.rows, tile / tile_.columns);
    tile_.sheets =
        std::clamp<int64_t>(tile / (inner_.rows * inner_.columns), 1, kTileColumns / tile_.columns);
    grid_ = {ceilDiv(inner_.sheets, tile_.sheets), ceilDiv(inner_.rows, tile_.rows),
             ceilDiv(inner_.columns, tile_.columns)};
  }

  int64_t blocks() const { return lengthOf(nest_.kept) * grid_.sheets * grid_.columns; }
  int64_t tilesPerBlock() const { return lengthOf(nest_.summed) * grid_.rows; }

  /// Counts tiles [first, end) of a block into `sums`.
  Range count(int64_t block, int64_t first, int64_t end, int64_t* sums) const {
    const int64_t column = block % grid_.columns * tile_.columns;
    const int64_t sheet = block / grid_.columns % grid_.sheets * tile_.sheets;
    const int64_t outer = block / grid_.columns / grid_.sheets;
    const int64_t columns = std::min(tile_.columns, inner_.columns - column);
    const int64_t sheets = std::min(tile_.sheets, inner_.sheets - sheet);
    const int64_t corner =
        offsetsAt(nest_.kept, outer)[0] + sheet * inner_.rows * inner_.columns + column;

    std::fill_n(sums, sheets * columns, 0);
    BitTile tile;
    for (int64_t t = first; t < end; ++t) {
      const int64_t row = t % grid_.rows * tile_.rows;
      const int64_t rows = std::min(tile_.rows, inner_.rows - row);
      const int64_t begin =
          corner + offsetsAt(nest_.summed, t / grid_.rows)[0] + row * inner_.columns;
      if (sheets * inner_.columns == 1) {
        sums[0] += reader_.pack(begin, rows, tile.words);
      } else {
        kernels().countColumns(reader_.read(begin, sheets, rows, columns, inner_.columns, tile),
                               sums);
      }
    }
    return fold({(outer * inner_.sheets + sheet) * inner_.columns + column, sheets * columns},
                sums);
  }

 private:
  Range fold(Range range, int64_t* sums) const {
    const int64_t rows = nest_.folded.rows;
    const int64_t columns = nest_.folded.columns;
    if (rows == 1) return range;
    int64_t* next = sums;
    for (const int64_t* sheet = sums; sheet < sums + range.length; sheet += rows * columns) {
      for (int64_t column = 0; column < columns; ++column) {
        int64_t sum = 0;
        for (int64_t row = 0; row < rows; ++row) sum += sheet[row * columns + column];
        *next++ = sum;
      }
    }
    return {range.begin / rows, range.length / rows};
  }

  const SheetReader& reader_;
  const Nest& nest_;
  SheetShape inner_;
  SheetShape tile_;
  SheetShape grid_;
};

void countBlocks(const Counter& counter, const Results& results, int64_t outputs,
                 const Team& team) {
  constexpr int64_t kTasksPerWorker = 8;
  const int64_t tiles = counter.tilesPerBlock();
  const int64_t wanted = team.size() == 1 ? 1 : kTasksPerWorker * team.size();
  const int64_t share = ceilDiv(tiles, ceilDiv(wanted, counter.blocks()));
  const int64_t parts = ceilDiv(tiles, share);
  const int64_t zero = 0;
  List<int64_t, 64> totals;
  while (parts > 1 && std::cmp_less(totals.size(), outputs)) totals.push_back(zero);

  team.run(counter.blocks() * parts, [&](int64_t task, int /*worker*/) {
    int64_t sums[kTileColumns];
    const int64_t first = task / counter.blocks() * share;
    const auto [begin, length] =
        counter.count(task % counter.blocks(), first, std::min(first + share, tiles), sums);
    if (parts == 1) return results.write(begin, length, sums);
    for (int64_t k = 0; k < length; ++k) {
      std::atomic_ref(totals[begin + k]).fetch_add(sums[k], std::memory_order_relaxed);
    }
  });
  if (parts > 1) results.write(0, outputs, totals.begin());
}

/// Every count is of no elements: 0, or a fraction of NaN.
void countNothing(Tally tally, const NDArray& out) {
  const double value = tally == Tally::kZeroFraction ? std::numeric_limits<double>::quiet_NaN() : 0;
  std::byte element[sizeof value];
  detail::convert(&value, DOUBLE, element, out.dataType());
  const auto width = static_cast<int>(out.sizeOfT());
  copyBox({{out.lengthOf(), {width, 0}}}, bytesOf(out), element, width);
}

/// Most small calls: all of a contiguous array, into an int64 or a float64.
[[gnu::noinline]] void countSmall(const NDArray& x, const ZeroTest& test, Tally tally,
                                  const NDArray& out) {
  BitTile tile;
  const int64_t nonzeros = kernels().pack(bytesOf(x), x.lengthOf(), test, tile.words);
  const int64_t bits = tallied(nonzeros, x.lengthOf(), tally);
  std::memcpy(out.buffer(), &bits, sizeof bits);
}

[[gnu::noinline]] void countAlong(const NDArray& x, const ZeroTest& test, AxisSet axes, Tally tally,
                                  const NDArray& out) {
  const auto outWidth = static_cast<int>(out.sizeOfT());
  Layout<2> layout;
  int64_t outStride = out.lengthOf() * outWidth;
  for (int k = 0; k < x.rankOf(); ++k) {
    const int64_t length = x.lengths()[k];
    if (length == 1) continue;
    const bool summed = (axes >> k & 1) != 0;
    if (!summed) outStride /= length;
    layout.push_back({length, {x.strides()[k] * test.width, summed ? 0 : outStride}});
  }
  const auto [firstElement, firstPlace] = toMemoryOrder(layout);
  Layout<1> elements;
  Layout<1> places;
  for (const Axis<2>& axis : layout) {
    elements.push_back({axis.length, {axis.strides[0]}});
    if (axis.strides[1] != 0) places.push_back({axis.length, {axis.strides[1]}});
  }

  const SheetReader reader({bytesOf(x) + firstElement, std::move(elements), test.width}, test);
  const Results results({bytesOf(out) + firstPlace, std::move(places), outWidth}, out.dataType(),
                        tally, x.lengthOf() / out.lengthOf());
  const Nest nest(layout);
  countBlocks(Counter(reader, nest, test.width), results, out.lengthOf(),
              Team(x.lengthOf() * test.width + out.lengthOf() * outWidth));
}

}  // namespace

void CpuBackend::count(const NDArray& x, const ZeroTest& test, AxisSet axes, Tally tally,
                       const NDArray& out) const {
  if (x.isEmpty()) return countNothing(tally, out);
  const bool small = x.isContiguous() && x.lengthOf() * test.width <= kTileBits;
  if (small && out.lengthOf() == 1 && out.sizeOfT() == 8) return countSmall(x, test, tally, out);
  countAlong(x, test, axes, tally, out);
}

}  // namespace nd4j::cpu
