#include "loops/magnitude.h"

#include "core/real.h"

namespace nd4j {

KeyRule keyRule(DataType type) {
  const TypeInfo& info = infoOf(type);
  if (info.kind == TypeInfo::kSigned) return {info.width, info.allBits(), 1, info.signBit()};
  if (info.kind != TypeInfo::kFloat) {
    return {info.width, 0, 0, info.kind == TypeInfo::kBool ? 1 : info.allBits()};
  }
  const FloatFormat& format = info.format;
  const uint64_t firstNan = format.greatest + (format.flavour == FloatFormat::kIeee ? 2 : 1);
  return {info.width, info.signBit(), 0, firstNan, format.flavour == FloatFormat::kOneZero};
}

Magnitude magnitudeOf(DataType type, uint64_t bits) {
  const Real value = Real::decode(infoOf(type), bits);
  if (value.kind == Real::kNan) return kNanMagnitude;
  return static_cast<Magnitude>(value.magnitudeIn(kTypes[DOUBLE].format, Real::kTowardZero));
}

}  // namespace nd4j
