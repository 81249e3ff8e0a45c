// The members of NDArray that show it to a person. Those that print are inline, since the library
// itself never does.
#pragma once

#include <ndops.h>

#include <cstdio>
#include <string>

namespace nd4j::detail {

class NDOPS_API ArrayPrinting {
 public:
  /// The elements as nested lists, a row to a line. An array of over 1000 shows only its ends.
  std::string asIndexedString() const;

  /// Each writes to the standard output, after `label` and a colon if there is one.
  void printIndexedBuffer(const char* label = nullptr) const { print(label, asIndexedString()); }
  void printBuffer(const char* label = nullptr) const { printIndexedBuffer(label); }
  /// The type, shape, strides and device.
  void printShapeInfo(const char* label = nullptr) const { print(label, describeLayout()); }

 protected:
  ArrayPrinting() = default;

 private:
  std::string describeLayout() const;

  static void print(const char* label, const std::string& lines) {
    const char* colon = lines.find('\n') == std::string::npos ? ": " : ":\n";
    std::printf("%s%s%s\n", label ? label : "", label ? colon : "", lines.c_str());
  }
};

}  // namespace nd4j::detail
