// Counting down the columns of bit matrices. A single column is a run of bits, and takes a popcount
// a word. A few columns lie interleaved in a word, and a comb picks out each. Many columns are
// added 64 at a time, into bytes or into one word for each binary digit.

/// An unaligned load holds at least this many bits from any position.
constexpr int kWindow = 57;

HWY_INLINE uint64_t windowAt(const uint64_t* words, int64_t position) {
  uint64_t window = 0;
  std::memcpy(&window, reinterpret_cast<const std::byte*>(words) + (position >> 3), sizeof window);
  return window >> (position & 7);
}

/// `teeth` set bits, `gap` apart.
HWY_INLINE uint64_t comb(int64_t teeth, int64_t gap) {
  uint64_t bits = 0;
  for (int64_t tooth = 0; tooth < teeth; ++tooth) bits |= 1ULL << tooth * gap;
  return bits;
}

HWY_INLINE int64_t countRun(const uint64_t* words, int64_t position, int64_t length) {
  const uint64_t* word = words + (position >> 6);
  const uint64_t* last = words + ((position + length - 1) >> 6);
  int64_t count = -popcount(*word & ~(~0ULL << (position & 63)));
  for (; word < last; ++word) count += popcount(*word);
  return count + popcount(*last & lowBits(((position + length - 1) & 63) + 1));
}

void countRuns(const Sheets sheets, int64_t* HWY_RESTRICT sums) {
  if (sheets.rows > kWindow) {
    for (int64_t s = 0; s < sheets.count; ++s) {
      sums[s] += countRun(sheets.words, s * sheets.rows, sheets.rows);
    }
    return;
  }
  const uint64_t run = lowBits(sheets.rows);
  for (int64_t s = 0; s < sheets.count; ++s) {
    sums[s] += popcount(windowAt(sheets.words, s * sheets.rows) & run);
  }
}

void countFewColumns(const Sheets sheets, int64_t* HWY_RESTRICT sums) {
  const int64_t step = kWindow / sheets.columns;
  const int64_t lastRow = (sheets.rows - 1) / step * step;
  const uint64_t full = comb(step, sheets.columns);
  const uint64_t last = comb(sheets.rows - lastRow, sheets.columns);
  for (int64_t s = 0; s < sheets.count; ++s) {
    for (int64_t column = 0; column < sheets.columns; ++column) {
      const int64_t top = s * sheets.rows * sheets.columns + column;
      int64_t sum = popcount(windowAt(sheets.words, top + lastRow * sheets.columns) & last);
      for (int64_t row = 0; row < lastRow; row += step) {
        sum += popcount(windowAt(sheets.words, top + row * sheets.columns) & full);
      }
      *sums++ += sum;
    }
  }
}

/// Adds at most 255 rows of at most 64 columns.
HWY_INLINE void countStrip(const Sheets& sheets, int64_t position, int64_t rows, int64_t columns,
                           int64_t* HWY_RESTRICT sums) {
  const Tag<uint8_t> d;
  constexpr int kStep = kLanes<Tag<uint8_t>>;
  hn::Vec<Tag<uint8_t>> counts[64 / kStep];
  for (auto& count : counts) count = hn::Zero(d);
  for (int64_t row = 0; row < rows; ++row) {
    const uint64_t bits = bitsAt(sheets.words, position + row * sheets.pitch);
    for (int v = 0; v < 64 / kStep; ++v) {
      counts[v] = hn::Sub(counts[v], hn::VecFromMask(d, toMask(d, bits >> v * kStep)));
    }
  }
  uint8_t bytes[64];
  for (int v = 0; v < 64 / kStep; ++v) hn::StoreU(counts[v], d, bytes + v * kStep);
  if (columns == 64) {
    for (int column = 0; column < 64; ++column) sums[column] += bytes[column];
  } else {
    for (int column = 0; column < columns; ++column) sums[column] += bytes[column];
  }
}

void countManyColumns(const Sheets sheets, int64_t* HWY_RESTRICT sums) {
  constexpr int64_t kMostRows = 255;
  for (int64_t s = 0; s < sheets.count; ++s) {
    for (int64_t row = 0; row < sheets.rows; row += kMostRows) {
      for (int64_t column = 0; column < sheets.columns; column += 64) {
        countStrip(sheets, (s * sheets.rows + row) * sheets.pitch + column,
                   std::min(kMostRows, sheets.rows - row),
                   std::min<int64_t>(64, sheets.columns - column),
                   sums + s * sheets.columns + column);
      }
    }
  }
}

void countColumns(const Sheets& sheets, int64_t* sums) {
  constexpr int64_t kFew = 12;
  if (sheets.pitch == 1) return countRuns(sheets, sums);
  if (sheets.pitch == sheets.columns && sheets.columns <= kFew)
    return countFewColumns(sheets, sums);
  countManyColumns(sheets, sums);
}

/// The columns, of 64, in which more than `most` of the rows are set. Each column has a counter of
/// `Digits` bits, started so that it overflows on passing `most`.
template <int Digits>
HWY_INLINE uint64_t crowdedBits(const Sheets& sheets, int64_t position, int most) {
  const int start = (1 << Digits) - 1 - most;
  uint64_t digits[Digits];
  for (int k = 0; k < Digits; ++k) digits[k] = (start >> k & 1) != 0 ? ~0ULL : 0;
  uint64_t overflow = 0;
  for (int64_t row = 0; row < sheets.rows; ++row) {
    uint64_t carry = bitsAt(sheets.words, position + row * sheets.pitch);
    for (uint64_t& digit : digits) carry &= std::exchange(digit, digit ^ carry);
    overflow |= carry;
  }
  return overflow;
}

/// The same for whole vectors of words, where sheets do not straddle words, as with 2:4 along rows.
/// Returns the count, and moves `sheets` past those that it has done.
template <int Digits>
int64_t countCrowdedInWords(Sheets& sheets, int most) {
  const Tag<uint64_t> d;
  const int64_t together = 64 / (sheets.rows * sheets.pitch);
  const int64_t wordCount = sheets.count / together / kLanes<decltype(d)> * kLanes<decltype(d)>;
  const auto wanted =
      hn::Set(d, comb(together, sheets.rows * sheets.pitch) * lowBits(sheets.columns));
  const int start = (1 << Digits) - 1 - most;
  auto crowded = hn::Zero(d);
  for (int64_t w = 0; w < wordCount; w += kLanes<decltype(d)>) {
    hn::Vec<decltype(d)> digits[Digits];
    for (int k = 0; k < Digits; ++k) digits[k] = hn::Set(d, (start >> k & 1) != 0 ? ~0ULL : 0);
    auto overflow = hn::Zero(d);
    auto rest = hn::LoadU(d, sheets.words + w);
    for (int64_t row = 0; row < sheets.rows; ++row) {
      auto carry = rest;
      rest = hn::ShiftRightSame(rest, static_cast<int>(sheets.pitch));
      for (auto& digit : digits) {
        const auto both = hn::And(digit, carry);
        digit = hn::Xor(digit, carry);
        carry = both;
      }
      overflow = hn::Or(overflow, carry);
    }
    crowded = hn::Add(crowded, hn::PopulationCount(hn::And(overflow, wanted)));
  }
  sheets.words += wordCount;
  sheets.count -= wordCount * together;
  return static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(d, crowded)));
}

template <int Digits>
int64_t countCrowded(Sheets sheets, int most) {
  const int64_t sheetBits = sheets.rows * sheets.pitch;
  const int64_t together = std::max<int64_t>(64 / sheetBits, 1);  // small sheets share a word
  const bool inWords = sheets.pitch < 64 && 64 % sheetBits == 0;
  int64_t crowded = inWords ? countCrowdedInWords<Digits>(sheets, most) : 0;
  for (int64_t column = 0; column < sheets.columns; column += 64) {
    const uint64_t columns = lowBits(std::min<int64_t>(64, sheets.columns - column));
    uint64_t wanted = comb(together, sheetBits) * columns;
    for (int64_t s = 0; s < sheets.count; s += together) {
      if (sheets.count - s < together) wanted = comb(sheets.count - s, sheetBits) * columns;
      crowded += popcount(crowdedBits<Digits>(sheets, s * sheetBits + column, most) & wanted);
    }
  }
  return crowded;
}

int64_t countCrowdedColumns(const Sheets& sheets, int most) {
  if (sheets.pitch > 1 || sheets.rows <= 8) {
    return most < 4 ? countCrowded<2>(sheets, most) : countCrowded<6>(sheets, most);
  }
  int64_t crowded = 0;
  for (int64_t s = 0; s < sheets.count; ++s) {
    crowded += popcount(bitsAt(sheets.words, s * sheets.rows) & lowBits(sheets.rows)) > most;
  }
  return crowded;
}

void tally(const int64_t* nonzeros, int64_t length, int64_t elements, Tally kind, void* out) {
  auto* bits = static_cast<int64_t*>(out);
  for (int64_t k = 0; k < length; ++k) bits[k] = tallied(nonzeros[k], elements, kind);
}
