#include "checkpoint/encodings/floats.h"

#include <cstring>

#include "checkpoint/encodings/vectorised.h"
#include "core/types.h"

namespace nd4j::checkpoint {
namespace {

template <class Stored, class Convert>
void convertEach(const NDArray& packed, float* __restrict to, const Convert& convert) {
  const auto* __restrict from = static_cast<const std::byte*>(packed.buffer());
  vectorised([=, count = packed.lengthOf()] {
    for (int64_t i = 0; i < count; ++i) {
      Stored stored;
      std::memcpy(&stored, from + i * sizeof stored, sizeof stored);
      to[i] = convert(stored);
    }
  });
}

}  // namespace

std::span<const float> levelsOf(DataType type) {
  static const auto tables = [] {
    std::array<std::array<float, 256>, kTypes.size()> all{};
    for (size_t each = 0; each < all.size(); ++each) {
      for (int code = 0; code < 256 && kTypes[each].width == 1; ++code) {
        detail::convert(&code, static_cast<DataType>(each), &all[each][code], FLOAT32);
      }
    }
    return all;
  }();
  return tables.at(type);
}

void toFloats(const NDArray& packed, float* to, std::span<const float> levels) {
  const DataType type = packed.dataType();
  const auto asFloat = [](auto number) { return static_cast<float>(number); };
  if (levels.empty() && type == INT8) return convertEach<int8_t>(packed, to, asFloat);
  if (levels.empty() && type == UINT8) return convertEach<uint8_t>(packed, to, asFloat);
  if (type == FLOAT32) return convertEach<float>(packed, to, asFloat);
  if (type == HALF)
    return convertEach<uint16_t>(packed, to, [](uint16_t bits) { return fromHalf(bits); });
  if (type == BFLOAT16) {
    return convertEach<uint16_t>(packed, to,
                                 [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  }
  if (packed.sizeOfT() == 1) {
    const float* table = (levels.empty() ? levelsOf(type) : levels).data();
    return convertEach<uint8_t>(packed, to, [table](uint8_t code) { return table[code]; });
  }
  const auto* from = static_cast<const std::byte*>(packed.buffer());
  for (int64_t i = 0; i < packed.lengthOf(); ++i) {
    detail::convert(from + i * packed.sizeOfT(), type, to + i, FLOAT32);
  }
}

}  // namespace nd4j::checkpoint
