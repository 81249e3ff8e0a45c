#include "report/headings.h"

#include <filesystem>
#include <unordered_map>

#include "checkpoint/names.h"
#include "report/wrappers.h"

namespace nd4j::report {
namespace {

using std::filesystem::path;

// Each heading joins the run of the earlier one with which it shares most names, if those are
// over half of the larger of the two.
void findRuns(std::vector<Heading>& headings) {
  const Wrappers wrappers;
  std::unordered_map<std::string, size_t> firstHolders;
  for (size_t index = 0; Heading & heading : headings) {
    std::map<size_t, size_t> sharedWith;
    for (const Row& row : heading.rows) {
      const auto [entry, isNew] = firstHolders.try_emplace(wrappers.unwrapped(row.name), index);
      if (!isNew && entry->second < index) ++sharedWith[entry->second];
    }
    heading.run = index++;
    if (sharedWith.empty()) continue;
    const auto [other, shared] =
        *std::ranges::max_element(sharedWith, {}, [](const auto& each) { return each.second; });
    if (2 * shared > std::max(heading.rows.size(), headings[other].rows.size())) {
      heading.run = headings[other].run;
    }
  }
}

// A label is the title without the folders that all are in, and without a file name or else an
// extension that all have.
void findLabels(std::vector<Heading>& headings) {
  const std::string& first = headings[0].title;
  const auto holdsForAll = [&](const auto& test) {
    return std::ranges::all_of(headings, test, &Heading::title);
  };
  size_t shared = 0;
  for (size_t end = 0; (end = first.find('/', shared) + 1) > 0; shared = end) {
    const std::string folder = first.substr(0, end);
    if (!holdsForAll([&](const std::string& title) { return title.starts_with(folder); })) break;
  }
  const bool sharesName =
      holdsForAll([&](const path& title) { return title.filename() == path(first).filename(); });
  const bool sharesExtension =
      holdsForAll([&](const path& title) { return title.extension() == path(first).extension(); });
  // The title of npy files is their folder, whose name may end in ".5".
  const bool isNumber = first.find_last_not_of("0123456789") == first.rfind('.');
  for (Heading& heading : headings) {
    path label = heading.title.substr(shared);
    if (sharesName && label.has_parent_path()) {
      label = label.parent_path();
    } else if (sharesExtension && !isNumber) {
      label.replace_extension();
    }
    heading.label = label;
  }
}

// Natural order would take the shares "0.25" and "0.5" for 25 and 5, so their decimals are filled
// up to one length. A version, such as "v0.10" or "0.10.1", is no share.
std::string withSharesPadded(std::string label) {
  constexpr size_t kDecimals = 9;
  constexpr std::string_view kDigits = "0123456789";
  const auto isDigitAt = [&](size_t at) { return label.find_first_of(kDigits, at) == at; };
  for (size_t at = 0; (at = label.find("0.", at)) != std::string::npos; ++at) {
    if (at > 0 && (isDigitAt(at - 1) || label[at - 1] == 'v' || label[at - 1] == '.')) continue;
    const size_t end = std::min(label.find_first_not_of(kDigits, at + 2), label.size());
    if (end == at + 2 || (label[end] == '.' && isDigitAt(end + 1))) continue;
    label.insert(end, kDecimals - std::min(end - at - 2, kDecimals), '0');
  }
  return label;
}

void sortSweep(std::vector<Heading>& headings) {
  const auto keyOf = [](const Heading& heading) { return withSharesPadded(heading.label); };
  const auto hasShare = [&](const Heading& heading) { return keyOf(heading) != heading.label; };
  if (std::ranges::count_if(headings, hasShare) > 1) {
    std::ranges::sort(headings, checkpoint::naturalLess, keyOf);
  }
}

}  // namespace

std::vector<Heading> headingsOf(const Findings& findings) {
  std::vector<Heading> headings;
  for (const Section& section : findings.sections) {
    const auto rows = std::span(findings.rows).subspan(section.begin, section.end - section.begin);
    // A tensor that is named by its file needs no title of its own.
    const bool isAlone = rows.size() == 1 && rows[0].name == checkpoint::stemOf(section.path);
    const std::string folder = path(section.path).parent_path();
    const std::string title = !isAlone ? section.path : folder.empty() ? "." : folder;
    if (isAlone && !headings.empty() && headings.back().title == title) {
      headings.back().rows = {headings.back().rows.begin(), headings.back().rows.size() + 1};
    } else {
      headings.push_back({title, rows});
    }
    for (const Row& row : rows) headings.back().totals.add(row);
  }
  if (headings.empty()) return headings;
  findLabels(headings);
  sortSweep(headings);
  if (headings.size() > 1) findRuns(headings);
  return headings;
}

bool hasRun(const std::vector<Heading>& headings) {
  return std::ranges::any_of(headings,
                             [&](const Heading& each) { return &headings[each.run] != &each; });
}

ByLayer<Totals> layersOf(const Heading& heading) {
  ByLayer<Totals> layers;
  for (const Row& row : heading.rows) layers[layerOf(row.name)].add(row);
  return layers;
}

}  // namespace nd4j::report
