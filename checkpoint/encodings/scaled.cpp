// Quantised weights: codes, and a zero point, scale and offset for each group of them.
//
// To find only the zeros, no element is dequantised. In nearly every group either one code stands
// for zero, or none does, or all do; so each group gets two bytes, and an element is zero where
// (code & keep) == match. A slab with any other kind of group is dequantised after all.
#include <algorithm>

#include "checkpoint/encodings/encoding.h"
#include "checkpoint/encodings/floats.h"

namespace nd4j::checkpoint {
namespace {

template <DataType Rounding>
float valueOf(float level, float zero, float scale, float offset) {
  return roundTo<Rounding>(roundTo<Rounding>((level - zero) * scale) + offset);
}

struct Test {
  uint8_t keep;
  uint8_t match;
};
constexpr Test kAllZero = {0, 0};
constexpr Test kNoneZero = {0, 1};

// What the codes stand for, as far as their zeros go.
struct Alphabet {
  Alphabet(DataType type, std::span<const float> given)
      : isInteger(given.empty() && (type == INT8 || type == UINT8)),
        least(type == INT8 ? -128 : 0) {
    const std::span<const float> levels = given.empty() ? levelsOf(type) : given;
    List<uint8_t> zeros;
    for (size_t code = 0; code < levels.size(); ++code) {
      isFinite &= std::isfinite(levels[code]);
      if (levels[code] == 0) {
        zeros.push_back(code);
      } else {
        smallest = std::min(smallest, std::abs(levels[code]));
      }
    }
    // +0 and -0 differ in one bit.
    const uint8_t sign = zeros.size() == 2 ? zeros[0] ^ zeros[1] : 0;
    if (zeros.empty()) {
      plain = kNoneZero;
    } else if (zeros.size() == 1 || std::has_single_bit(sign)) {
      plain = {static_cast<uint8_t>(~sign), zeros[0]};
    }
  }

  bool isInteger;
  float least;  ///< Of the 256 integers.
  bool isFinite = true;
  float smallest = 1;
  std::optional<Test> plain;  ///< With no zero point and no offset.
};

template <DataType Rounding>
class Scaler {
 public:
  Scaler(const Tensor& tensor, Checksums* checksums)
      : tensor_(tensor), readCodes_(openSlabs(tensor.parts[0], checksums)) {
    const uint8_t parts[] = {scaling_.zeros, scaling_.scales, scaling_.offsets};
    for (int k = 0; k < 3; ++k) {
      if (parts[k] != 0) readFigures_[k] = openSlabs(tensor.parts[parts[k]], checksums);
    }
    if (tensor.type == UINT8 && sizeOf(tensor.parts[0].type) == 1) {
      alphabet_.emplace(tensor.parts[0].type, scaling_.levels);
    }
    if (scaling_.groups == 0) return;
    groupOfSlice_ = loadIntegers(tensor.parts[scaling_.groups]);
    const auto [low, high] = std::ranges::minmax(groupOfSlice_);
    if (low < 0 || high >= tensor.parts[scaling_.scales].shape.back()) {
      refuse(*tensor.source, "'", tensor.parts[scaling_.groups].name,
             "' names a group with no scale");
    }
  }

  NDArray operator()(const Box& box) {
    holdGroupsOf(box);
    const NDArray codes = packed(readCodes_(box), order_);
    const int64_t count = codes.lengthOf();
    auto* out = reinterpret_cast<uint8_t*>(out_.reserve(count * sizeOf(tensor_.type)));
    if (tensor_.type == FLOAT32) {
      dequantise(box, codes, reinterpret_cast<float*>(out));
    } else if (isTested_) {
      test(box, static_cast<const uint8_t*>(codes.buffer()), out, count);
    } else {
      values_.resize(count);
      dequantise(box, codes, values_.data());
      std::ranges::transform(values_, out, [](float value) { return value != 0; });
    }
    return {out, tensor_.type, box.lengths, packedStrides(box.lengths, order_)};
  }

 private:
  bool isMapped(int axis) const { return !groupOfSlice_.empty() && axis == tensor_.rank() - 1; }

  int64_t groupOf(int axis, int64_t slice) const {
    return isMapped(axis) ? groupOfSlice_[slice] : slice / scaling_.block[axis];
  }

  // Reads the figures of the groups that a box touches, unless they are at hand.
  void holdGroupsOf(const Box& box) {
    Box groups = box;
    for (int axis = 0; axis < tensor_.rank(); ++axis) {
      groups.corner[axis] = groupOf(axis, box.corner[axis]);
      groups.lengths[axis] =
          groupOf(axis, box.corner[axis] + box.lengths[axis] - 1) + 1 - groups.corner[axis];
      // Where the mapped axis is not the finest, each slab would need nearly all of them.
      if (isMapped(axis) || (!groupOfSlice_.empty() && !isMapped(order_[0]))) {
        groups.corner[axis] = 0;
        groups.lengths[axis] = tensor_.parts[scaling_.scales].shape[axis];
      }
    }
    if (!scales_.empty() && groups.corner == held_.corner && groups.lengths == held_.lengths)
      return;
    held_ = std::move(groups);
    heldStrides_ = packedStrides(held_.lengths, order_);

    size_t count = 1;
    for (const int64_t length : held_.lengths) count *= length;
    const auto read = [&](int which, std::vector<float>& figures, float absent, auto adjust) {
      figures.resize(count, adjust(absent));
      if (!readFigures_[which]) return;
      toFloats(packed(readFigures_[which](held_), order_), figures.data());
      std::ranges::transform(figures, figures.begin(), adjust);
    };
    read(0, zeros_, 0, [by = scaling_.zero](float zero) { return zero + by; });
    read(1, scales_, 1,
         [by = scaling_.scale, over = scaling_.divisor](float s) { return s * by / over; });
    read(2, offsets_, 0, [by = scaling_.offset](float offset) { return offset + by; });
    isTested_ = alphabet_ && findTests(*alphabet_);
  }

  // Returns whether every group has one.
  bool findTests(const Alphabet& alphabet) {
    // From here on, no product of a level and a scale is rounded to zero.
    const float leastScale = (Rounding == HALF ? 0x1p-24F : 0x1p-100F) / alphabet.smallest;
    const auto isOrdinary = [=](float scale) {
      return (std::abs(scale) >= leastScale) & (std::abs(scale) <= 0x1p100F);
    };
    int isUniform = 1;
    for (size_t group = 0; group < scales_.size(); ++group) {
      isUniform &=
          isOrdinary(scales_[group]) & (zeros_[group] == zeros_[0]) & (offsets_[group] == 0);
    }

    keeps_.resize(isUniform != 0 ? 1 : scales_.size());
    matches_.resize(keeps_.size());
    for (size_t group = 0; group < keeps_.size(); ++group) {
      const float zero = zeros_[group];
      const float scale = scales_[group];
      const float offset = offsets_[group];
      std::optional<Test> found;
      if (scale == 0 && alphabet.isFinite && std::isfinite(zero)) {
        found = roundTo<Rounding>(offset) == 0 ? kAllZero : kNoneZero;
      } else if (isOrdinary(scale) && alphabet.isInteger) {
        found = testOfIntegers(alphabet.least, zero, scale, offset);
      } else if (isOrdinary(scale) && zero == 0 && offset == 0) {
        found = alphabet.plain;
      }
      if (!found) return false;
      keeps_[group] = found->keep;
      matches_[group] = found->match;
    }
    return true;
  }

  // Values rise or fall with the code, so those that are zero lie together, around where the exact
  // value would be.
  static std::optional<Test> testOfIntegers(float least, float zero, float scale, float offset) {
    const float exact = offset == 0 ? zero : zero - offset / scale;
    if (std::isnan(exact) || std::abs(zero) > 0x1p16F) return std::nullopt;
    const float nearest =
        least + static_cast<float>(static_cast<int>(std::clamp(exact - least, 0.F, 255.F) + 0.5F));
    const Test one = {0xff, static_cast<uint8_t>(static_cast<int>(nearest))};
    if (offset == 0 && nearest == zero) return one;
    const auto isZero = [&](float level) {
      return valueOf<Rounding>(level, zero, scale, offset) == 0;
    };
    if (isZero(nearest - 1) || isZero(nearest + 1)) return std::nullopt;
    return isZero(nearest) ? one : kNoneZero;
  }

  // Calls `shared(at, count, group)` on runs of the box's elements that have one group, or
  // `own(at, count, group)` on those where each element has the next group.
  template <class Shared, class Own>
  void forEachRun(const Box& box, const Shared& shared, const Own& own) const {
    size_t place = 0;
    int64_t inner = 1;
    for (; place < order_.size() && held_.lengths[order_[place]] == 1; ++place) {
      inner *= box.lengths[order_[place]];
    }
    if (place == order_.size()) return shared(0, inner, 0);

    const int axis = order_[place];
    const int64_t first = box.corner[axis];
    const int64_t length = box.lengths[axis];
    const int64_t block = scaling_.block[axis];
    int64_t lines = 1;
    for (size_t k = place + 1; k < order_.size(); ++k) lines *= box.lengths[order_[k]];
    for (int64_t line = 0; line < lines; ++line) {
      int64_t base = -held_.corner[axis];
      for (int64_t k = place + 1, rest = line; k < std::ssize(order_);
           rest /= box.lengths[order_[k++]]) {
        const int outer = order_[k];
        const int64_t group = groupOf(outer, box.corner[outer] + rest % box.lengths[outer]);
        base += (group - held_.corner[outer]) * heldStrides_[outer];
      }
      const int64_t start = line * length * inner;
      if (isMapped(axis)) {
        for (int64_t at = 0; at < length; ++at)
          shared(start + at * inner, inner, base + groupOfSlice_[first + at]);
      } else if (block * inner == 1) {
        own(start, length, base + first);
      } else {
        int64_t group = base + first / block;
        for (int64_t at = 0, end = block - first % block; at < length; at = end, end += block) {
          shared(start + at * inner, (std::min(end, length) - at) * inner, group++);
        }
      }
    }
  }

  void dequantise(const Box& box, const NDArray& codes, float* out) const {
    toFloats(codes, out, scaling_.levels);
    const float* zeros = zeros_.data();
    const float* scales = scales_.data();
    const float* offsets = offsets_.data();
    forEachRun(
        box,
        [=](int64_t at, int64_t count, int64_t group) {
          const float zero = zeros[group];
          const float scale = scales[group];
          const float offset = offsets[group];
          for (int64_t i = at; i < at + count; ++i)
            out[i] = valueOf<Rounding>(out[i], zero, scale, offset);
        },
        [=](int64_t at, int64_t count, int64_t group) {
          for (int64_t i = 0, g = group; i < count; ++i, ++g) {
            out[at + i] = valueOf<Rounding>(out[at + i], zeros[g], scales[g], offsets[g]);
          }
        });
  }

  void test(const Box& box, const uint8_t* codes, uint8_t* out, int64_t all) const {
    const uint8_t* keeps = keeps_.data();
    const uint8_t* matches = matches_.data();
    const auto shared = [=](int64_t at, int64_t count, int64_t group) {
      testShared(codes + at, out + at, count, {keeps[group], matches[group]});
    };
    if (keeps_.size() == 1) return shared(0, all, 0);
    forEachRun(box, shared, [=](int64_t at, int64_t count, int64_t group) {
      testEach(codes + at, out + at, count, keeps + group, matches + group);
    });
  }

  static void testShared(const uint8_t* __restrict codes, uint8_t* __restrict out, int64_t count,
                         Test test) {
    for (int64_t i = 0; i < count; ++i) out[i] = (codes[i] & test.keep) ^ test.match;
  }

  static void testEach(const uint8_t* __restrict codes, uint8_t* __restrict out, int64_t count,
                       const uint8_t* __restrict keeps, const uint8_t* __restrict matches) {
    for (int64_t i = 0; i < count; ++i) out[i] = (codes[i] & keeps[i]) ^ matches[i];
  }

  const Tensor& tensor_;
  const Scaling& scaling_ = *tensor_.scaling;
  List<int> order_ = finestFirst(tensor_);
  SlabReader readCodes_;
  SlabReader readFigures_[3];
  Lengths groupOfSlice_;
  std::optional<Alphabet> alphabet_;

  // For each group of the box `held_`, in the tensor's order.
  Box held_;
  Dims heldStrides_;
  std::vector<float> zeros_;
  std::vector<float> scales_;
  std::vector<float> offsets_;
  bool isTested_ = false;
  std::vector<uint8_t> keeps_;  ///< Only one, if all groups have the same test.
  std::vector<uint8_t> matches_;

  std::vector<float> values_;
  SlabBuffer out_;
};

}  // namespace

SlabReader decodeScaled(const Tensor& tensor, Checksums* checksums) {
  if (tensor.scaling->rounding == HALF) return Scaler<HALF>(tensor, checksums);
  if (tensor.scaling->rounding == BFLOAT16) return Scaler<BFLOAT16>(tensor, checksums);
  return Scaler<FLOAT32>(tensor, checksums);
}

}  // namespace nd4j::checkpoint
