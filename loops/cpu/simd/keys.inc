// Elements to keys, by a KeyRule. A key's top bit is flipped, because every target compares signed
// integers and few compare unsigned ones.

/// The signed integer that stands for a key.
template <size_t Width>
constexpr Signed<Width> flipped(uint64_t key) {
  return static_cast<Signed<Width>>(key ^ 1ULL << (8 * Width - 1));
}

template <size_t Width>
class KeyMaker {
 public:
  using Keys = Tag<Signed<Width>>;

  explicit KeyMaker(const KeyRule& rule) : rule_(rule) {}

  /// The rule's minimum is taken after the flip, where it too is signed.
  HWY_INLINE hn::Vec<Keys> keysOf(hn::Vec<Keys> x) const {
    const Keys d;
    const auto top = hn::Set(d, flipped<Width>(0));
    const auto add = hn::Set(d, static_cast<Signed<Width>>(rule_.add));
    const auto negated = hn::Add(hn::Xor(x, hn::Set(d, flipped<Width>(rule_.flip))), add);
    const auto greatest = hn::Set(d, flipped<Width>(rule_.greatest));
    const auto keys = hn::Min(hn::Min(hn::Xor(x, top), negated), greatest);
    if (Width > 1 || !rule_.signAloneIsNan) return keys;
    return hn::IfThenElse(hn::Eq(x, top), greatest, keys);
  }

 private:
  KeyRule rule_;
};

template <size_t Width>
void makeKeysOfWidth(const std::byte* x, int64_t length, const KeyRule& rule, std::byte* keys) {
  const Tag<Signed<Width>> d;
  const KeyMaker<Width> maker(rule);
  const auto makeLine = [&](const std::byte* from, std::byte* to) HWY_ATTR {
#pragma GCC unroll 4
    for (size_t at = 0; at < 64; at += kLanes<decltype(d)> * Width) {
      store(maker.keysOf(load(d, from + at)), d, to + at);
    }
  };
  const int64_t bytes = length * Width;
  int64_t done = 0;
  for (; done + 64 <= bytes; done += 64) {
    __builtin_prefetch(x + done + kPrefetchBytes);
    makeLine(x + done, keys + done);
  }
  if (done == bytes) return;

  std::byte last[64] = {};
  std::memcpy(last, x + done, bytes - done);
  makeLine(last, keys + done);
  constexpr auto kPadding = std::numeric_limits<Signed<Width>>::max();
  for (int64_t at = bytes; at < done + 64; at += Width) std::memcpy(keys + at, &kPadding, Width);
}

void makeKeys(const std::byte* x, int64_t length, const KeyRule& rule, std::byte* keys) {
  NDOPS_BY_KEY_WIDTH(rule.width, makeKeysOfWidth)(x, length, rule, keys);
}
