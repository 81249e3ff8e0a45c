// What a report or a diff is asked for. Every caller says it with the command's flags, which are
// read here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace nd4j::report {

/// In place of an axis: all the axes after the first, as one.
constexpr int kFlat = 64;

/// What a row of the table stands for.
enum class RowKind : uint8_t { kTensor, kLayer, kCheckpoint };

struct Settings {
  double threshold = 0;
  int n = 2;
  int m = 4;
  std::optional<int> nmAxis{};  ///< It may count from the end, or be kFlat.
  std::vector<std::string> include{};
  std::vector<std::string> exclude{};
  bool weights = false;
  bool all = false;
  std::vector<std::string> dropPrefixes{};
  RowKind by = RowKind::kTensor;

  std::optional<double> minSparsity{};
  std::optional<double> maxSparsity{};
  bool each = false;
  bool requireNm = false;
  bool keepsZeros = false;

  bool page = false;
  bool keepGoing = false;

  bool hasGate() const { return minSparsity || maxSparsity || requireNm || keepsZeros; }
  bool isFiltered() const { return weights || !include.empty() || !exclude.empty(); }

  /// Throws Error if the flags contradict each other.
  void check() const;
};

/// "--nm-axis 0" or "--nm-axis flat".
std::string axisFlag(int axis);

/// The commands that take a flag.
enum Commands : uint8_t { kReport = 1, kDiff = 2, kReportAndDiff = kReport | kDiff };

struct Flag {
  Commands commands;
  const char* name;
  const char* value;  ///< What the help calls it. Null for a flag that takes none.
  const char* help;   ///< Null for a flag that only the library has.
  const char* rule;   ///< What the value must be. Null for any text, which may be repeated.
  bool (*take)(Settings& settings, const std::string& word);

  /// Throws Error if the word breaks the rule.
  void set(Settings& settings, const std::string& word) const;
};

/// Two flags have one name only if no command takes both.
std::span<const Flag> flags();

/// From words such as {"--weights", "--nm", "2:4", "--threshold=0.1"}. Throws Error.
Settings settingsOf(const std::vector<std::string>& words, Commands command = kReport);

}  // namespace nd4j::report
