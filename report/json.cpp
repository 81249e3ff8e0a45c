// The report as JSON, one tensor to a line, alone or inside the page. It is written as it goes: a
// tree of 100,000 tensors would take more memory than all the rest.
#include "checkpoint/formats/json.h"

#include "report/findings.h"

namespace nd4j::report {

using namespace checkpoint;

namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;

std::string list(const std::vector<std::string>& words) {
  std::string items;
  for (const std::string& word : words) items += (items.empty() ? "" : ", ") + quoteJson(word);
  return text("[", items, "]");
}

const char* truth(bool value) { return value ? "true" : "false"; }

// A reader that has types takes it for a real, even if it is whole. JSON has no infinity.
std::string real(double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "null" : "\"inf\"";
  const std::string digits = toText(value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string orNull(std::optional<int64_t> value) { return value ? toText(*value) : "null"; }
std::string orNull(std::optional<double> value) { return value ? real(*value) : "null"; }
std::string orNull(const std::string& word) { return word.empty() ? "null" : quoteJson(word); }

std::string counts(Total elements, Total zeros) {
  return text(R"("elements": )", digitsOf(elements), R"(, "zeros": )", digitsOf(zeros),
              R"(, "zero_fraction": )", real(shareOf(zeros, elements)));
}

std::string objectOf(const Sums& sums) {
  return text("{", counts(sums.elements, sums.zeros), R"(, "bytes": {"dense": )",
              digitsOf(sums.bytes.dense), R"(, "bitmask": )", digitsOf(sums.bytes.bitmask),
              R"(, "csr": )", digitsOf(sums.bytes.csr), "}}");
}

std::string objectOf(const Settings& settings) {
  const std::string axis =
      settings.nmAxis == kFlat ? "\"flat\"" : orNull(std::optional<int64_t>(settings.nmAxis));
  return text(R"({"threshold": )", real(settings.threshold), R"(, "nm": [)", settings.n, ", ",
              settings.m, R"(], "nm_axis": )", axis, R"(, "weights": )", truth(settings.weights),
              R"(, "all": )", truth(settings.all), R"(, "include": )", list(settings.include),
              R"(, "exclude": )", list(settings.exclude), R"(, "min_sparsity": )",
              orNull(settings.minSparsity), R"(, "max_sparsity": )", orNull(settings.maxSparsity),
              R"(, "each": )", truth(settings.each), R"(, "require_nm": )",
              truth(settings.requireNm), "}");
}

std::string fields(const Row& row) {
  return text(R"("file": )", quoteJson(row.file), R"(, "name": )", quoteJson(row.name),
              R"(, "dtype": ")", row.dtype, R"(", "shape": )", row.shape, ", ",
              counts(row.elements, row.zeros), R"(, "zero_rows": )", orNull(row.zeroRows),
              R"(, "zero_columns": )", orNull(row.zeroColumns), R"(, "nm_violations": )",
              orNull(row.nmViolations), R"(, "notes": )", list(row.notes), R"(, "role": ")",
              row.role, R"(", "nm_axis": )", orNull(row.nmAxis));
}

// One character for each level, from '>' on; '~' stands in for the backslash.
std::string levels(const std::vector<uint8_t>& values) {
  std::string characters(values.begin(), values.end());
  for (char& c : characters) c = c + '>' == '\\' ? '~' : static_cast<char>(c + '>');
  return text("\"", characters, "\"");
}

std::string pageFields(const Row& row, size_t heading) {
  std::string more = text(R"(, "section": )", heading, R"(, "share": )",
                          quoteJson(percent(row.zeros, row.elements)));
  if (const HeatMap* map = row.heatMap.get()) {
    more += text(R"(, "map": {"cell": )", map->cell, R"(, "dead": [)", levels(map->dead[0]), ", ",
                 levels(map->dead[1]), R"(], "density": )", levels(map->density), "}");
  }
  return more;
}

void writeObject(const Findings& findings, bool forPage, const Writer& write) {
  std::string json = R"({"schema": 1,)";
  const auto addItem = [&](const auto&... members) {
    const char* separator = json.ends_with('[') ? "" : ",";
    if (json.size() > 1 << 16) write(std::exchange(json, {}));
    json += text(separator, "\n  {", members..., "}");
  };

  json += "\n \"tensors\": [";
  std::vector<std::string> titles;
  for (const Heading& heading : headingsOf(findings)) {
    for (const Row& row : heading.rows) {
      addItem(fields(row), forPage ? pageFields(row, titles.size()) : "");
    }
    titles.push_back(heading.title);
  }
  json += "],\n \"skipped\": [";
  for (const Skipped& skipped : findings.skipped) {
    addItem(R"("file": )", quoteJson(skipped.file), R"(, "name": )", orNull(skipped.name),
            R"(, "reason": )", quoteJson(skipped.reason));
  }
  json += "],\n \"errors\": [";
  for (const Refusal& refusal : findings.refusals) {
    addItem(R"("file": )", quoteJson(refusal.file), R"(, "reason": )", quoteJson(refusal.cause));
  }
  json += "],\n \"checkpoints\": [";
  for (const Section& section : findings.sections) {
    addItem(R"("path": )", quoteJson(section.path), R"(, "total": )", objectOf(section.totals.all),
            R"(, "weights": )", objectOf(section.totals.weights));
  }
  json += text("],\n \"settings\": ", objectOf(findings.settings));
  if (findings.settings.hasGate()) {
    json += text(",\n \"gates\": {\"passed\": ", truth(findings.outcome == kPassed),
                 R"(, "failures": [)");
    for (const GateFailure& failure : findings.failures) {
      addItem(R"("gate": ")", failure.gate, R"(", "file": )", orNull(failure.file), R"(, "name": )",
              failure.name ? quoteJson(*failure.name) : "null", R"(, "reason": )",
              quoteJson(failure.reason));
    }
    json += "]}";
  }
  const Sums& all = findings.totals.all;
  json += text(",\n \"weights\": ", objectOf(findings.totals.weights),
               ",\n \"total\": ", objectOf(all));
  if (forPage) {
    json += text(R"(, "share": )", quoteJson(percent(all.zeros, all.elements)), R"(, "paths": )",
                 list(findings.paths), R"(, "sections": )", list(titles));
  }
  write(json + "}\n");
}

}  // namespace

void writeJson(const Findings& findings, const Writer& write) {
  writeObject(findings, false, write);
}

void writePage(const Findings& findings, const Writer& write) {
  constexpr std::string_view kPlace = "REPORT_JSON";
  const size_t at = kPage.find(kPlace);
  write(kPage.substr(0, at));
  writeObject(findings, true, write);
  write(kPage.substr(at + kPlace.size()));
}

}  // namespace nd4j::report
