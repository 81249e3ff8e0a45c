#include "report/figures.h"

#include <algorithm>

#include "core/text.h"

namespace nd4j::report {

double intendedShare(double share) {
  if (!(share > 0 && share < 2)) return share;
  const bool isFloat32 = static_cast<double>(static_cast<float>(share)) == share;
  const double error = share * (isFloat32 ? 0x1p-23 : 0x1p-50);
  for (int whole = 1; whole <= 1000; ++whole) {
    const double fraction = std::round(share * whole) / whole;
    if (std::abs(fraction - share) <= error) return fraction;
  }
  return share;
}

Total countOfShare(double share, Total whole) {
  Total tooFew = -1;
  Total enough = whole + 1;
  while (enough - tooFew > 1) {
    const Total middle = (tooFew + enough) / 2;
    (shareOf(middle, whole) >= share ? enough : tooFew) = middle;
  }
  return enough;
}

std::string digitsOf(Total count) {
  const auto last = static_cast<int>(count % 10);
  return count <= INT64_MAX ? toText(static_cast<int64_t>(count))
                            : text(digitsOf(count / 10), last);
}

std::string grouped(Total count) {
  std::string digits = digitsOf(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string percent(Total part, Total whole, Rounding rounding) {
  if (whole == 0) return "-";
  if (part == 0 || part == whole) return part == 0 ? "0%" : "100%";
  const Total slack = rounding == Rounding::kDown ? 0
                      : rounding == Rounding::kUp ? 2 * whole - 1
                                                  : whole;
  const auto hundredths = static_cast<int>((part * 20000 + slack) / (2 * whole));
  if (hundredths == 0) return "<0.01%";
  if (hundredths == 10000) return ">99.99%";
  return text(hundredths / 100, ".", hundredths / 10 % 10, hundredths % 10, "%");
}

std::string firstOf(const std::set<std::string>& names, size_t shown) {
  std::string list;
  for (size_t k = 0; const std::string& name : names) {
    if (k++ < shown) list += text(k > 1 ? ", " : "", name);
  }
  return names.size() > shown ? text(list, " and ", names.size() - shown, " more") : list;
}

std::string plural(Total count, const char* noun) {
  return text(grouped(count), " ", noun, count == 1 ? "" : "s");
}

}  // namespace nd4j::report
