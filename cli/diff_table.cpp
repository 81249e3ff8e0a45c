// The diff's table.
#include "cli/table.h"
#include "cli/terminal.h"

namespace nd4j::cli {
namespace {

using namespace report;

Line lineOf(std::string_view name, std::string size, const DiffRow& row) {
  return {printable(name),
          std::move(size),
          percent(row.zerosBefore, row.elements),
          percent(row.zerosAfter, row.elements),
          grouped(row.pruned),
          grouped(row.regrown),
          percent(nonzeroInBoth(row), nonzeroInEither(row))};
}

Line lineOfSums(std::string_view name, const DiffRow& sums) {
  return lineOf(name, grouped(sums.elements), sums);
}

}  // namespace

void writeTable(const Differences& differences, const Screen& screen) {
  const bool isByLayer = differences.settings.by == RowKind::kLayer;
  std::vector<Line> lines;
  if (isByLayer) {
    for (const auto& [name, sums] : layersOf(differences)) lines.push_back(lineOfSums(name, sums));
  } else {
    for (const PairRow& row : differences.rows)
      lines.push_back(lineOf(row.name, toText(row.shape), row));
  }
  std::vector<Line> totals;
  const DiffRow& weights = differences.weights;
  if (weights.elements > 0 && weights.elements != differences.total.elements) {
    totals.push_back(lineOfSums("weights", weights));
  }
  totals.push_back(lineOfSums("total", differences.total));

  const auto ofPruned = [](const std::string& cell) { return cell == "0" ? kFaint : kCyan; };
  const auto ofRegrown = [](const std::string& cell) { return cell == "0" ? kFaint : kYellow; };
  writeLines(
      {{isByLayer ? "layer" : "tensor", Column::kText},
       isByLayer ? Column{"elements", Column::kFigure, 40} : Column{"shape", Column::kText, 40},
       {"before", Column::kFigure, 14},
       {"after", Column::kFigure, 12},
       {"pruned", Column::kFigure, 0, ofPruned},
       {"regrown", Column::kFigure, 0, ofRegrown},
       {"overlap", Column::kFigure, 24}},
      lines, totals, screen);

  Footnotes footnotes;
  for (const PairRow& row : differences.rows) {
    for (const std::string& note : row.notes) footnotes.add("note", row.name, note);
  }
  for (const auto& [name, reason] : differences.unmatched) footnotes.add("unmatched", name, reason);
  footnotes.addSkipped(differences);
  footnotes.write(screen);
}

}  // namespace nd4j::cli
