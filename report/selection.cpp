#include "report/selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "report/figures.h"

namespace nd4j::report {

using namespace checkpoint;

namespace {

// Its name and aliases, and those of all its parts or only of the part with its values.
void addNames(const Tensor& tensor, bool allParts, std::vector<const std::string*>& names) {
  names.push_back(&tensor.name);
  for (const std::string& alias : tensor.aliases) names.push_back(&alias);
  for (const Tensor& part : tensor.parts) {
    addNames(part, allParts, names);
    if (!allParts) break;
  }
}

}  // namespace

Selection::Selection(const Settings& settings) : settings_(settings) {
  for (const std::string& pattern : settings.include) include_.push_back({pattern});
  for (const std::string& pattern : settings.exclude) exclude_.push_back({pattern});
  if (!include_.empty() || !exclude_.empty()) utf8_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
}

Selection::~Selection() {
  if (utf8_ != nullptr) freelocale(utf8_);
}

bool Selection::matches(std::span<Glob> globs, const Names& names) const {
  const locale_t callers = uselocale(utf8_);  // only this thread's
  bool any = false;
  for (Glob& glob : globs) {
    const bool isMatch = std::ranges::any_of(names, [&](const std::string* name) {
      return fnmatch(glob.pattern.c_str(), name->c_str(), 0) == 0;
    });
    glob.hasMatched |= isMatch;
    any |= isMatch;
  }
  uselocale(callers);
  return any;
}

// --exclude '*_mask' or '*scale' is meant to drop masks or scales, not the weights that have them.
bool Selection::selects(Role role, const Names& own, const Names& all) {
  const bool isIncluded = matches(include_, all) || include_.empty();
  const bool isExcluded = matches(exclude_, all) && matches(exclude_, own);
  return isIncluded && !isExcluded && (role == Role::kWeight || !settings_.weights);
}

void Selection::apply(std::vector<Skipped>& skipped) {
  for (Skipped& each : skipped) {
    if (!each.name.empty()) continue;
    // A glob that is meant for tensors, such as '*norm*', must not match the name of a folder.
    const std::string name = File{each.file}.name();
    for (Glob& glob : exclude_) {
      const bool isPath = glob.pattern.find('/') != std::string::npos;
      if (matches({&glob, 1}, {isPath ? &each.file : &name})) each.role = Role::kOther;
    }
  }
  std::erase_if(skipped, [&](const Skipped& each) {
    if (each.name.empty()) return false;
    Names own = {&each.name};
    for (const std::string& alias : each.aliases) own.push_back(&alias);
    Names all = own;
    for (const std::string& part : each.otherParts) all.push_back(&part);
    return !selects(each.role, own, all);
  });
}

std::vector<Skipped> Selection::setAside(Contents& contents) const {
  if (settings_.all) return {};
  std::map<std::string, std::set<std::string>> entriesByFile;
  const auto isBeside = [&](const auto& item, const std::string& file) {
    if (item.standing == Standing::kModel) return false;
    entriesByFile[file].insert(item.name.substr(0, item.name.find('.')));
    return true;
  };
  std::erase_if(contents.tensors, [&](const Tensor& each) { return isBeside(each, each.file()); });
  std::erase_if(contents.skipped, [&](const Skipped& each) { return isBeside(each, each.file); });
  std::vector<Skipped> aside;
  aside.reserve(entriesByFile.size());
  for (const auto& [file, entries] : entriesByFile) {
    aside.push_back({file, firstOf(entries, 4),
                     "not part of the model, such as an optimiser's state; --all counts it too"});
  }
  return aside;
}

bool Selection::takes(Role role, Names names, std::span<const Tensor* const> tensors) {
  if (!settings_.isFiltered()) return true;
  Names all = names;
  for (const Tensor* tensor : tensors) {
    addNames(*tensor, false, names);
    addNames(*tensor, true, all);
  }
  return selects(role, names, all);
}

bool Selection::skips(const Tensor& tensor, std::vector<Skipped>& skipped) const {
  if (settings_.threshold == 0 || !isComplex(tensor.type)) return false;
  skipped.push_back(
      {tensor.file(), tensor.name, "a threshold does not apply to complex numbers", tensor.role});
  return true;
}

void Selection::apply(Contents& contents) {
  std::vector<Skipped> aside = setAside(contents);
  apply(contents.skipped);
  moveAll(aside, contents.skipped);
  std::erase_if(contents.tensors, [&](const Tensor& tensor) {
    return !takes(tensor.role, {}, std::array{&tensor}) || skips(tensor, contents.skipped);
  });
}

std::vector<std::string> Selection::notices() const {
  std::vector<std::string> notices;
  for (const std::vector<Glob>* globs : {&include_, &exclude_}) {
    for (const Glob& glob : *globs) {
      if (glob.hasMatched) continue;
      notices.push_back(text(globs == &include_ ? "--include '" : "--exclude '", glob.pattern,
                             "' matches no tensor"));
    }
  }
  return notices;
}

std::string quotedForShell(std::string_view word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string_view(&c, 1);
  return quoted + "'";
}

std::string quotedGlobFor(const std::string& name) {
  std::string glob;
  for (const char c : name) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') glob += '\\';
    glob += c;
  }
  return quotedForShell(glob);
}

}  // namespace nd4j::report
