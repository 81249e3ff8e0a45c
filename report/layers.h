// The layer that a tensor belongs to, as its name shows it.
#pragma once

#include <map>
#include <string_view>

#include "checkpoint/names.h"

namespace nd4j::report {

/// A name up to its first part that is a number, or else without its last part. Dots and slashes
/// end the parts.
inline std::string_view layerOf(std::string_view name) {
  for (size_t start = 0, end = 0; (end = name.find_first_of("./", start)) != std::string_view::npos;
       start = end + 1) {
    const bool isNumber = end > start && name.find_first_not_of("0123456789", start) == end;
    if (isNumber) return name.substr(0, end);
  }
  const size_t last = name.find_last_of("./");
  return last == 0 ? name : name.substr(0, last);
}

struct NaturalOrder {
  bool operator()(std::string_view a, std::string_view b) const {
    return checkpoint::naturalLess(a, b);
  }
};

/// The keys are parts of the rows' names.
template <class T>
using ByLayer = std::map<std::string_view, T, NaturalOrder>;

}  // namespace nd4j::report
