// GGUF's quantised types. A block is a few groups of 16 or 32 integers, each group with a scale and
// perhaps an offset. One function for each type finds those and hands them to `put`, which writes
// either the values or, more quickly, bytes that are zero where the values are.
#include "checkpoint/encodings/ggml.h"

#include <algorithm>
#include <cstring>

#include "checkpoint/encodings/encoding.h"
#include "checkpoint/encodings/floats.h"

namespace nd4j::checkpoint {
namespace {

using Bytes = const uint8_t* __restrict;

template <class T>
T numberAt(Bytes from) {
  T number;
  std::memcpy(&number, from, sizeof number);
  return number;
}

float halfAt(Bytes from) { return fromHalf(numberAt<uint16_t>(from)); }

// Writes level(i) * scale + offset for each i below N.
template <int N, class Level>
[[gnu::always_inline]] inline void put(float* __restrict to, float scale, float offset,
                                       Level level) {
  for (int i = 0; i < N; ++i)
    to[i] = static_cast<float>(static_cast<int8_t>(level(i))) * scale + offset;
}

// A scale is a half times a small integer, or a power of two, so no product is rounded to zero and
// at most one level is. `isNonzero` may spare looking a level up.
template <int N, class Level, class IsNonzero>
[[gnu::always_inline]] inline void put(uint8_t* __restrict to, float scale, float offset,
                                       Level level, IsNonzero isNonzero) {
  if (scale == 0 || !std::isfinite(scale)) [[unlikely]] {
    std::memset(to, scale == 0 && offset == 0 ? 0 : 1, N);
  } else if (offset == 0) {
    for (int i = 0; i < N; ++i) to[i] = isNonzero(i);
  } else {
    // Where there is an offset, levels are from 0 to 31.
    const float exact = -offset / scale;
    const int nearest = exact >= 0 && exact < 32 ? static_cast<int>(exact + 0.5F) : 0;
    const uint8_t zero = static_cast<float>(nearest) * scale + offset == 0 ? nearest : 0xff;
    for (int i = 0; i < N; ++i) to[i] = level(i) ^ zero;
  }
}

template <int N, class Level>
[[gnu::always_inline]] inline void put(uint8_t* to, float scale, float offset, Level level) {
  put<N>(to, scale, offset, level, level);
}

template <int N, class Level, class IsNonzero>
[[gnu::always_inline]] inline void put(float* to, float scale, float offset, Level level,
                                       IsNonzero /*unused*/) {
  put<N>(to, scale, offset, level);
}

// 32 codes: the low halves of 16 bytes, and then the high halves.
struct Nibbles {
  explicit Nibbles(Bytes from) {
    for (int i = 0; i < 16; ++i) codes[i] = from[i] & 15;
    for (int i = 0; i < 16; ++i) codes[16 + i] = from[i] >> 4;
  }

  // Bit i of `fifth` goes on top of code i.
  Nibbles(Bytes from, Bytes fifth) : Nibbles(from) {
    for (int byte = 0; byte < 4; ++byte) {
      const uint64_t own = fifth[byte] * 0x0101010101010101U & 0x8040201008040201U;
      const uint64_t tops = (own + 0x7f7f7f7f7f7f7f7fU) >> 3 & 0x1010101010101010U;
      const uint64_t eight = numberAt<uint64_t>(codes + 8 * byte) | tops;
      std::memcpy(codes + 8 * byte, &eight, sizeof eight);
    }
  }

  uint8_t operator()(int i) const { return codes[i]; }

  uint8_t codes[32];
};

constexpr auto kQ4_0 = [](Bytes block, auto* to) {
  put<32>(to, halfAt(block), 0, [codes = Nibbles(block + 2)](int i) { return codes(i) - 8; });
};

constexpr auto kQ4_1 = [](Bytes block, auto* to) {
  put<32>(to, halfAt(block), halfAt(block + 2), Nibbles(block + 4));
};

constexpr auto kQ5_0 = [](Bytes block, auto* to) {
  put<32>(to, halfAt(block), 0,
          [codes = Nibbles(block + 6, block + 2)](int i) { return codes(i) - 16; });
};

constexpr auto kQ5_1 = [](Bytes block, auto* to) {
  put<32>(to, halfAt(block), halfAt(block + 2), Nibbles(block + 8, block + 4));
};

constexpr auto kQ8_0 = [](Bytes block, auto* to) {
  put<32>(to, halfAt(block), 0, [=](int i) { return block[2 + i]; });
};

// Calls `body` with each number below N as a constant, so that shifts by it are constant too.
template <int N, class Body>
[[gnu::always_inline]] inline void unrolled(const Body& body) {
  [&]<int... Each>(std::integer_sequence<int, Each...>) {
    (body(std::integral_constant<int, Each>()), ...);
  }(std::make_integer_sequence<int, N>());
}

// Element i of a group of 16, where each half of a block has four 2-bit planes in 32 bytes.
uint8_t twoBits(Bytes planes, int group, int i) {
  return planes[group / 8 * 32 + group % 2 * 16 + i] >> group % 8 / 2 * 2 & 3;
}

constexpr auto kQ2_K = [](Bytes block, auto* to) {
  const float scale = halfAt(block + 80);
  const float least = halfAt(block + 82);
  unrolled<16>([&](auto group) {
    put<16>(to + 16 * group, scale * static_cast<float>(block[group] & 15),
            -least * static_cast<float>(block[group] >> 4),
            [=](int i) { return twoBits(block + 16, group, i); });
  });
};

constexpr auto kQ3_K = [](Bytes block, auto* to) {
  const float scale = halfAt(block + 108);
  unrolled<16>([&](auto group) {
    const int low = block[96 + group % 8] >> group / 8 * 4 & 15;
    const int high = block[104 + group % 4] >> group / 4 * 2 & 3;
    put<16>(to + 16 * group, scale * static_cast<float>((low | high << 4) - 32), 0, [=](int i) {
      const bool third = (block[group % 2 * 16 + i] & 1 << group / 2) != 0;
      return twoBits(block + 32, group, i) - (third ? 0 : 4);
    });
  });
};

// Twelve bytes hold a 6-bit scale and a 6-bit offset for each of eight groups of 32.
template <class Element, class Level>
void putEightGroups(Bytes block, Element* to, const Level& level) {
  const float scale = halfAt(block);
  const float least = halfAt(block + 2);
  unrolled<8>([&](auto group) {
    const auto sixBits = [&](int which) {
      const int whole = block[4 + 4 * which + group % 4];
      const int low = block[12 + group % 4] >> 4 * which & 15;
      return static_cast<float>(group < 4 ? whole & 63 : low | whole >> 6 << 4);
    };
    put<32>(to + 32 * group, scale * sixBits(0), -least * sixBits(1),
            [&](int i) { return level(group, i); });
  });
}

uint8_t fourBits(Bytes pairs, int group, int i) {
  return pairs[group / 2 * 32 + i] >> group % 2 * 4 & 15;
}

constexpr auto kQ4_K = [](Bytes block, auto* to) {
  putEightGroups(block, to, [=](auto group, int i) { return fourBits(block + 16, group, i); });
};

constexpr auto kQ5_K = [](Bytes block, auto* to) {
  putEightGroups(block, to, [=](auto group, int i) {
    return fourBits(block + 48, group, i) | ((block[16 + i] & 1 << group) != 0 ? 16 : 0);
  });
};

constexpr auto kQ6_K = [](Bytes block, auto* to) {
  const float scale = halfAt(block + 208);
  unrolled<16>([&](auto group) {
    put<16>(to + 16 * group, scale * static_cast<int8_t>(block[192 + group]), 0, [=](int i) {
      const uint8_t low = block[group / 8 * 64 + group % 4 * 16 + i] >> group % 8 / 4 * 4 & 15;
      return (low | twoBits(block + 128, group, i) << 4) - 32;
    });
  });
};

// A byte is a fraction whose first five digits in base 3 are the codes.
template <int Length, int Digits, class Element>
void putTernary(Bytes from, float scale, Element* to) {
  for (int digit = 0, power = 1; digit < Digits; ++digit, power *= 3) {
    put<Length>(to + digit * Length, scale, 0, [=](int i) {
      const auto rest = static_cast<uint8_t>(from[i] * power);
      return (rest > 170) - (rest < 86);
    });
  }
}

constexpr auto kTQ1_0 = [](Bytes block, auto* to) {
  const float scale = halfAt(block + 52);
  putTernary<32, 5>(block, scale, to);
  putTernary<16, 5>(block + 32, scale, to + 160);
  putTernary<4, 4>(block + 48, scale, to + 240);
};

constexpr auto kTQ2_0 = [](Bytes block, auto* to) {
  const float scale = halfAt(block + 64);
  unrolled<16>([&](auto group) {
    put<16>(to + 16 * group, scale, 0, [=](int i) { return twoBits(block, group, i) - 1; });
  });
};

template <class Element>
void putNonlinear(Bytes pairs, float scale, Element* to) {
  static constexpr int8_t kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                       1,    13,   25,  38,  53,  69,  89,  113};
  put<32>(
      to, scale, 0, [codes = Nibbles(pairs)](int i) { return kLevels[codes(i)]; },
      [](int) { return 1; });
}

constexpr auto kIQ4_NL = [](Bytes block, auto* to) { putNonlinear(block + 2, halfAt(block), to); };

constexpr auto kIQ4_XS = [](Bytes block, auto* to) {
  const float scale = halfAt(block);
  for (int group = 0; group < 8; ++group) {
    const int low = block[4 + group / 2] >> group % 2 * 4 & 15;
    const int high = numberAt<uint16_t>(block + 2) >> 2 * group & 3;
    putNonlinear(block + 8 + 16 * group, scale * static_cast<float>((low | high << 4) - 32),
                 to + 32 * group);
  }
};

// The levels are twice those of float4_e2m1fn, so the scale is 2^(exponent - 128).
constexpr auto kMXFP4 = [](Bytes block, auto* to) {
  static constexpr int8_t kLevels[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
  const uint32_t exponent = block[0];
  const auto scale =
      std::bit_cast<float>(exponent < 2 ? 1U << (21 + exponent) : (exponent - 1) << 23);
  const Nibbles codes(block + 1);
  put<32>(
      to, scale, 0, [&](int i) { return kLevels[codes(i)]; }, [&](int i) { return codes(i) & 7; });
};

template <const auto& Block, int Length, int BlockBytes>
constexpr GgmlType quantised(uint32_t id, const char* name, bool hasOffset = false) {
  const auto decode = []<class Element> [[gnu::flatten]] (const uint8_t* blocks, int64_t count,
                                                          Element* to) {
    for (int64_t k = 0; k < count; ++k) Block(blocks + k * BlockBytes, to + k * Length);
  };
  return {id, name, Length, BlockBytes, ANY, decode, decode, hasOffset};
}

constexpr int kLongestBlock = 256;

constexpr GgmlType kGgmlTypes[] = {
    {0, "F32", 1, 4, FLOAT32},
    {1, "F16", 1, 2, HALF},
    {24, "I8", 1, 1, INT8},
    {25, "I16", 1, 2, INT16},
    {26, "I32", 1, 4, INT32},
    {27, "I64", 1, 8, INT64},
    {28, "F64", 1, 8, DOUBLE},
    {30, "BF16", 1, 2, BFLOAT16},
    quantised<kQ4_0, 32, 18>(2, "Q4_0"),
    quantised<kQ4_1, 32, 20>(3, "Q4_1", true),
    quantised<kQ5_0, 32, 22>(6, "Q5_0"),
    quantised<kQ5_1, 32, 24>(7, "Q5_1", true),
    quantised<kQ8_0, 32, 34>(8, "Q8_0"),
    quantised<kQ2_K, 256, 84>(10, "Q2_K", true),
    quantised<kQ3_K, 256, 110>(11, "Q3_K"),
    quantised<kQ4_K, 256, 144>(12, "Q4_K", true),
    quantised<kQ5_K, 256, 176>(13, "Q5_K", true),
    quantised<kQ6_K, 256, 210>(14, "Q6_K"),
    quantised<kIQ4_NL, 32, 18>(20, "IQ4_NL"),
    quantised<kIQ4_XS, 256, 136>(23, "IQ4_XS"),
    quantised<kTQ1_0, 256, 54>(34, "TQ1_0"),
    quantised<kTQ2_0, 256, 66>(35, "TQ2_0"),
    quantised<kMXFP4, 32, 17>(39, "MXFP4"),
    {9, "Q8_1", 32, 36},
    {15, "Q8_K", 256, 292},
    {16, "IQ2_XXS", 256, 66},
    {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98},
    {19, "IQ1_S", 256, 50},
    {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},
    {29, "IQ1_M", 256, 56},
    {40, "NVFP4", 64, 36},
    {41, "Q1_0", 128, 18},
};

template <class Element>
Reader readerOf(const Tensor& tensor, const GgmlType& type, GgmlType::Decode<Element> decode) {
  return [&type, decode, start = tensor.offset, read = tensor.source->open(),
          buffer = SlabBuffer()](uint64_t offset, void* out, size_t bytes) mutable {
    const int64_t length = type.blockLength;
    auto lead = static_cast<int64_t>(offset / sizeof(Element) % length);
    auto left = static_cast<int64_t>(bytes / sizeof(Element));
    const int64_t storedBytes = (lead + left + length - 1) / length * type.blockBytes;
    auto* from = reinterpret_cast<uint8_t*>(buffer.reserve(storedBytes));
    read(start + offset / sizeof(Element) / length * type.blockBytes, from, storedBytes);

    for (auto* to = static_cast<Element*>(out); left > 0; lead = 0) {
      const bool isWhole = lead == 0 && left >= length;
      const int64_t blocks = isWhole ? left / length : 1;
      const int64_t taken = std::min(blocks * length - lead, left);
      Element one[kLongestBlock];
      decode(from, blocks, isWhole ? to : one);
      if (!isWhole) std::copy_n(one + lead, taken, to);
      from += blocks * type.blockBytes;
      to += taken;
      left -= taken;
    }
  };
}

}  // namespace

const GgmlType* findGgmlType(uint32_t id) {
  const GgmlType* type = std::ranges::find(kGgmlTypes, id, &GgmlType::id);
  return type == std::end(kGgmlTypes) ? nullptr : type;
}

Reader decodeGgml(const Tensor& tensor, Checksums* /*checksums*/) {
  const GgmlType& type = *std::ranges::find(kGgmlTypes, tensor.storedAs, &GgmlType::name);
  return tensor.type == UINT8 ? readerOf(tensor, type, type.pattern)
                              : readerOf(tensor, type, type.values);
}

}  // namespace nd4j::checkpoint
