#include "report/findings.h"

#include <filesystem>
#include <set>

#include "checkpoint/names.h"

namespace nd4j::report {

using namespace checkpoint;

void settle(Storage& storage, const std::vector<File>& files, std::vector<Row>& rows,
            Remarks& remarks) {
  std::set<std::string> refused;
  for (const Refusal& refusal : remarks.refusals) refused.insert(refusal.file);
  for (const File& file : files) {
    Remarks change;
    if (change.attempt([&] { requireUnchanged(storage, file); })) continue;
    rows.clear();
    if (refused.insert(file.path).second) remarks.append(std::move(change));
  }
  // Arrays in memory share the file "", and stand or fall together.
  std::erase_if(rows, [&](const Row& row) { return refused.contains(row.file); });
  std::erase_if(remarks.skipped, [&](const Skipped& each) { return refused.contains(each.file); });
  remarks.dropRepeatedRefusals();
}

std::string placeOf(const std::string& file, const std::string& name) {
  return name.empty() ? file : file.empty() ? name : text(name, " in ", file);
}

std::vector<Heading> headingsOf(const Findings& findings) {
  std::vector<Heading> headings;
  for (const Section& section : findings.sections) {
    const auto rows = std::span(findings.rows).subspan(section.begin, section.end - section.begin);
    // A tensor that is named by its file needs no title of its own.
    const bool isAlone = rows.size() == 1 && rows[0].name == stemOf(section.path);
    const std::string folder = std::filesystem::path(section.path).parent_path();
    const std::string title = !isAlone ? section.path : folder.empty() ? "." : folder;
    if (isAlone && !headings.empty() && headings.back().title == title) {
      headings.back().rows = {headings.back().rows.begin(), headings.back().rows.size() + 1};
    } else {
      headings.push_back({title, rows});
    }
  }
  return headings;
}

}  // namespace nd4j::report
