// How elements are ranked: by exact magnitude, with -0 equal to +0, and all NaNs equal and above
// infinity. Like the zero test, it is a rule on bits, so kernels depend on a width and not a type.
#pragma once

#include <bit>
#include <limits>

#include "core/types.h"

namespace nd4j {

/// The bits of a magnitude as a float64, which holds each one exactly. They are ordered like the
/// magnitudes, across types, and `m - 1` is the greatest magnitude below `m`, or -1 below zero.
using Magnitude = int64_t;

constexpr Magnitude kNanMagnitude = 0x7ff0000000000001;

/// A float64 cannot hold every 64-bit integer, and float8_e8m0fnu has no zero to prune to.
constexpr bool canRank(DataType type) {
  const TypeInfo& info = kTypes[type];
  if (info.kind == TypeInfo::kFloat) return info.format.flavour != FloatFormat::kExponent;
  return info.width <= 4;
}

/// An element's key orders it among those of its type. Read as an unsigned integer x of `width`
/// bytes, the element has the key
///
///     min(x, (x ^ flip) + add, greatest)
///
/// A key is itself the bits of an element with that magnitude.
struct KeyRule {
  int width = 1;
  uint64_t flip = 0;
  uint64_t add = 0;
  uint64_t greatest = 0;
  bool signAloneIsNan = false;  ///< Only for 1-byte floats: then the key of 0x80 is 0x80.
};

/// `type` can be ranked.
KeyRule keyRule(DataType type);

Magnitude magnitudeOf(DataType type, uint64_t bits);

/// The magnitude as a number; NaN is the quiet one.
constexpr double valueOf(Magnitude magnitude) {
  if (magnitude == kNanMagnitude) return std::numeric_limits<double>::quiet_NaN();
  return std::bit_cast<double>(magnitude);
}

}  // namespace nd4j
