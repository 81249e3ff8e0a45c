// Counts of set bits in whole words. They are here for the processor's popcount instruction.

int64_t countShared(const uint64_t* a, const uint64_t* b, int64_t wordCount) {
  int64_t count = 0;
#pragma GCC unroll 4
  for (int64_t w = 0; w < wordCount; ++w) count += popcount(a[w] & b[w]);
  return count;
}

void countAhead(const uint64_t* words, int64_t first, int64_t step, int64_t base,
                std::span<int64_t> out) {
  int64_t w = 0;
  for (int64_t& count : out) {
    for (; w < first >> 6; ++w) base += popcount(words[w]);
    count = base + popcount(words[w] & ((1ULL << (first & 63)) - 1));
    first += step;
  }
}
