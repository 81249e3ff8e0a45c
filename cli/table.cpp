#include "cli/table.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "cli/terminal.h"

namespace nd4j::cli {
namespace {

using namespace report;

enum Column : uint8_t { kName, kType, kShape, kZeros, kShare, kBar, kRows, kColumns, kNm, kCount };
using Line = std::array<std::string, kCount>;

constexpr size_t kGap = 2;
constexpr int kBarWidth = 8;

constexpr const char* kBold = "1";
constexpr const char* kFaint = "2";
constexpr const char* kGreen = "32";
constexpr const char* kYellow = "33";
constexpr const char* kCyan = "36";

void setShare(Line& line, Total zeros, Total elements) {
  line[kZeros] = grouped(zeros);
  line[kShare] = percent(zeros, elements);
  if (elements == 0) return;
  line[kBar] = bar(shareOf(zeros, elements), kBarWidth);
}

Line lineOf(const char* label, const Sums& sums) {
  Line line = {label, "", grouped(sums.elements)};
  setShare(line, sums.zeros, sums.elements);
  return line;
}

Line lineOf(const Row& row) {
  Line line = {printable(row.name), row.dtype, toText(row.shape)};
  setShare(line, row.zeros, row.elements);
  if (row.zeroRows && row.zeroColumns) {
    line[kRows] = grouped(*row.zeroRows);
    line[kColumns] = grouped(*row.zeroColumns);
    line[kNm] = !row.nmViolations ? "-" : *row.nmViolations == 0 ? "yes" : "no";
  }
  return line;
}

// People expect a pruned file to have shrunk.
std::string sizeLine(const Sizes& bytes) {
  const auto shown = [](Total count) { return inBytes(static_cast<double>(count)); };
  if (bytes.bitmask == bytes.dense && bytes.csr == bytes.dense) {
    return text("size ", shown(bytes.dense), " dense; no sparse form would be smaller");
  }
  return text("size ", shown(bytes.dense), " dense, zeros included; ", shown(bytes.bitmask),
              " with bitmasks; ", shown(bytes.csr), " as CSR");
}

// Remarks in the order in which they are first made, each once with all that it is about.
class Footnotes {
 public:
  struct Footnote {
    const char* kind;
    std::string_view remark;
    std::vector<std::string> subjects{};  ///< The first few.
    int64_t count = 0;
  };

  void add(const char* kind, const std::string& subject, std::string_view remark) {
    const auto [place, isNew] = places_.try_emplace(text(kind, remark), all_.size());
    if (isNew) all_.push_back({kind, remark});
    Footnote& footnote = all_[place->second];
    if (++footnote.count <= kNamed) footnote.subjects.push_back(subject);
  }

  const std::vector<Footnote>& all() const { return all_; }

 private:
  static constexpr int64_t kNamed = 3;

  std::vector<Footnote> all_;
  std::unordered_map<std::string, size_t> places_;
};

class Table {
 public:
  Table(const Findings& findings, size_t columns, bool colour, const Writer& write)
      : findings_(findings), columns_(columns), colour_(colour), write_(write) {
    const std::string nm = text(findings.settings.n, ":", findings.settings.m);
    head_ = {"tensor", "type", "shape", "zeros", "share", "", "0-rows", "0-cols", nm};
    const auto& [all, weights] = findings.totals;
    if (weights.elements > 0 && weights.elements != all.elements) {
      totals_.push_back(lineOf("weights", weights));
    }
    totals_.push_back(lineOf("total", all));

    widen(head_);
    for (const Line& line : totals_) widen(line);
    for (const Row& row : findings.rows) widen(lineOf(row));
    fit();
  }

  void print() {
    add(head_, kBold);
    const std::vector<Heading> headings = headingsOf(findings_);
    for (const Heading& heading : headings) {
      if (headings.size() > 1) {
        const std::string title = printable(heading.title);
        text_ += '\n' + styled(columns_ > 1 ? shorten(title, columns_) : title, kBold) + '\n';
      }
      for (const Row& row : heading.rows) add(lineOf(row), nullptr);
    }
    if (headings.size() > 1) text_ += '\n';
    for (const Line& line : totals_) add(line, kBold);
    addFootnotes();
    if (const Sizes& bytes = findings_.totals.all.bytes; bytes.dense > 0) {
      text_ += styled(wrapped(sizeLine(bytes), columns_ > 0 ? columns_ : SIZE_MAX), kFaint) + '\n';
    }
    write_(text_);
  }

 private:
  void widen(const Line& line) {
    for (size_t k = 0; k < kCount; ++k) widths_[k] = std::max(widths_[k], widthOf(line[k]));
  }

  // Columns go, the least telling first, while they would leave the names too little room.
  void fit() {
    if (columns_ == 0) return;
    const auto others = [&] {
      size_t width = 0;
      for (size_t k = kType; k < kCount; ++k) width += widths_[k] > 0 ? widths_[k] + kGap : 0;
      return width;
    };
    constexpr std::pair<Column, size_t> kRoomBeforeDropping[] = {
        {kZeros, 48},   {kType, 40}, {kShape, 30}, {kBar, 20},
        {kColumns, 16}, {kRows, 16}, {kNm, 12}};
    for (const auto& [column, room] : kRoomBeforeDropping) {
      if (others() + std::min(widths_[kName], room) > columns_) widths_[column] = 0;
    }
    widths_[kName] = std::min(widths_[kName], std::max(columns_, others() + 5) - others());
  }

  std::string styled(const std::string& text, const char* style) const {
    if (!colour_ || style == nullptr || text.empty()) return text;
    return nd4j::text("\x1b[", style, "m", text, "\x1b[0m");
  }

  static const char* styleOf(size_t column, const std::string& cell) {
    if (column == kBar) return kCyan;
    if (column == kNm) return cell == "yes" ? kGreen : kFaint;
    if (column == kRows || column == kColumns) return cell == "0" ? kFaint : kYellow;
    return column == kType ? kFaint : nullptr;
  }

  void add(const Line& line, const char* style) {
    for (size_t k = 0; k < kCount; ++k) {
      if (widths_[k] == 0) continue;
      const std::string cell = k == kName ? shorten(line[k], widths_[k]) : line[k];
      const size_t padding = widths_[k] - widthOf(cell);
      const bool isLeft = k <= kShape;
      text_.append((k == kName ? 0 : kGap) + (isLeft ? 0 : padding), ' ');
      text_ += styled(cell, style != nullptr && k != kBar ? style : styleOf(k, cell));
      text_.append(isLeft ? padding : 0, ' ');
    }
    text_.resize(text_.find_last_not_of(' ') + 1);
    text_ += '\n';
    if (text_.size() > 1 << 16) write_(std::exchange(text_, {}));
  }

  void addFootnotes() {
    Footnotes footnotes;
    for (const Row& row : findings_.rows) {
      for (const std::string& note : row.notes) footnotes.add("note", row.name, note);
    }
    for (const checkpoint::Skipped& skipped : findings_.skipped) {
      footnotes.add("skipped", placeOf(skipped.file, skipped.name), skipped.reason);
    }
    if (footnotes.all().empty()) return;
    text_ += '\n';
    for (const auto& [kind, remark, subjects, count] : footnotes.all()) {
      std::string names;
      for (const std::string& subject : subjects) names += (names.empty() ? "" : ", ") + subject;
      const int64_t more = count - std::ssize(subjects);
      if (more > 0) names += text(" and ", grouped(more), " more");
      text_ += text(styled(kind, kYellow), " ", printable(names), ": ", printable(remark), "\n");
    }
    text_ += '\n';
  }

  const Findings& findings_;
  const size_t columns_;
  const bool colour_;
  const Writer& write_;
  Line head_;
  std::vector<Line> totals_;
  std::array<size_t, kCount> widths_{};
  std::string text_;
};

}  // namespace

void writeTable(const Findings& findings, size_t columns, bool colour, const Writer& write) {
  Table(findings, columns, colour, write).print();
}

}  // namespace nd4j::cli
