// Names are paired in rounds, each among those that are left: as they are; then without the marks
// of wrappers; then with the other names that a tensor has, as a tied weight does.
#include "report/diff/matching.h"

#include <filesystem>
#include <set>
#include <unordered_map>

#include "checkpoint/names.h"

namespace nd4j::report {

using namespace checkpoint;

namespace {

struct Item {
  Entry entry;
  std::string name;
  std::string folder{};  ///< Under the side's path, with a slash, if the name alone is ambiguous.
  bool isPaired = false;

  const std::string& file() const {
    return entry.tensor ? entry.tensor->file() : entry.skipped->file;
  }
  const std::vector<std::string>& aliases() const {
    return entry.tensor ? entry.tensor->aliases : entry.skipped->aliases;
  }
};

// A key that several items have finds none.
class Index {
 public:
  void add(std::string key, Item& item) {
    const auto [entry, isNew] = items_.try_emplace(std::move(key), &item);
    if (!isNew && entry->second != &item) entry->second = nullptr;
  }

  Item* find(const std::string& key) const {
    const auto entry = items_.find(key);
    return entry == items_.end() ? nullptr : entry->second;
  }

 private:
  std::unordered_map<std::string, Item*> items_;
};

class Matcher {
 public:
  Matcher(std::array<Contents, 2>& sides, const std::vector<std::string>& dropPrefixes) {
    for (const std::string& prefix : dropPrefixes) {
      if (!prefix.empty()) prefixes_.push_back(prefix);
    }
    for (const int side : {0, 1}) {
      for (const Tensor& tensor : sides[side].tensors)
        items_[side].push_back({{&tensor}, tensor.name});
      for (Skipped& skipped : sides[side].skipped) {
        if (!skipped.name.empty()) items_[side].push_back({{nullptr, &skipped}, skipped.name});
      }
    }
  }

  Matches run(const std::vector<std::string>& paths) {
    if (isTwoLoneArrays()) items_[1][0].name = items_[0][0].name;
    dropWholeWrappers();
    tellFoldersApart(paths);
    pairBy([](const Item& item) { return item.folder + item.name; });
    pairBy([&](const Item& item) { return item.folder + unwrapped(item.name); });
    for (const int side : {0, 1}) pairWithAliases(side);

    for (const int side : {0, 1}) {
      for (const Item& item : items_[side]) {
        if (item.isPaired) continue;
        matches_.all.emplace_back(item.folder + item.name).entries[side] = item.entry;
      }
    }
    advise();
    std::ranges::stable_sort(matches_.all, naturalLess, &Match::name);
    return std::move(matches_);
  }

 private:
  // An npy file's array is named after the file.
  bool isTwoLoneArrays() const {
    const auto isNamedByFile = [](const Item& item) { return item.name == stemOf(item.file()); };
    return items_[0].size() == 1 && items_[1].size() == 1 &&
           (isNamedByFile(items_[0][0]) || isNamedByFile(items_[1][0]));
  }

  // The length of the prefix that the name starts with, or 0.
  size_t prefixOf(std::string_view name) const {
    for (const std::string& prefix : prefixes_) {
      if (name.starts_with(prefix)) return prefix.size();
    }
    return 0;
  }

  // torch.compile leaves its mark wherever the compiled module is.
  std::string unwrapped(std::string name) const {
    while (const size_t length = prefixOf(name)) name.erase(0, length);
    constexpr std::string_view kMark = "._orig_mod.";
    for (size_t at = 0; (at = name.find(kMark, at)) != std::string::npos;) {
      name.erase(at, kMark.size() - 1);
    }
    return name;
  }

  // The prefixes that all the names start with.
  std::string wrapperOf(const std::vector<Item>& items) const {
    std::string wrapper;
    while (!items.empty()) {
      const std::string_view first = items[0].name;
      const size_t length = prefixOf(first.substr(wrapper.size()));
      const std::string_view longer = first.substr(0, wrapper.size() + length);
      const auto hasIt = [&](const Item& item) { return item.name.starts_with(longer); };
      if (length == 0 || !std::ranges::all_of(items, hasIt)) break;
      wrapper = longer;
    }
    return wrapper;
  }

  // This comes first, since a wrapped name may be another tensor's name on the other side.
  void dropWholeWrappers() {
    const std::string wrappers[] = {wrapperOf(items_[0]), wrapperOf(items_[1])};
    if (wrappers[0] == wrappers[1]) return;
    for (const int side : {0, 1}) {
      for (Item& item : items_[side]) item.name.erase(0, wrappers[side].size());
    }
  }

  // The parts of a pipeline, or a model and its earlier checkpoints, repeat names in subfolders.
  void tellFoldersApart(const std::vector<std::string>& paths) {
    std::set<std::string> repeated;
    for (const std::vector<Item>& items : items_) {
      std::set<std::string_view> names;
      for (const Item& item : items) {
        if (!names.insert(item.name).second) repeated.insert(item.name);
      }
    }
    for (const int side : {0, 1}) {
      std::map<std::string, const Item*> holders;
      for (Item& item : items_[side]) {
        if (!repeated.contains(item.name)) continue;
        const auto under = std::filesystem::path(item.file()).lexically_relative(paths[side]);
        if (under.has_parent_path() && !leavesFolder(under.native())) {
          item.folder = under.parent_path().native() + '/';
        }
        const auto [holder, isFirst] = holders.try_emplace(item.folder + item.name, &item);
        if (isFirst) continue;
        throw Refusal(paths[side],
                      text("both ", holder->second->file(), " and ", item.file(), " hold '",
                           item.name, "'; give the path of one checkpoint"));
      }
    }
  }

  void pair(std::string name, int side, Item& item, Item& other) {
    item.isPaired = other.isPaired = true;
    Match& match = matches_.all.emplace_back(std::move(name));
    match.entries[side] = item.entry;
    match.entries[1 - side] = other.entry;
  }

  void pairBy(const std::function<std::string(const Item&)>& keyOf) {
    Index indexes[2];
    for (const int side : {0, 1}) {
      for (Item& item : items_[side]) {
        if (!item.isPaired) indexes[side].add(keyOf(item), item);
      }
    }
    for (Item& item : items_[0]) {
      if (item.isPaired) continue;
      const std::string key = keyOf(item);
      Item* other = indexes[1].find(key);
      if (other != nullptr && indexes[0].find(key) == &item) pair(key, 0, item, *other);
    }
  }

  // The other side's tensor may be paired already, under its own name.
  void pairWithAliases(int side) {
    Index others;
    for (Item& other : items_[1 - side]) {
      for (const std::string& alias : other.aliases())
        others.add(other.folder + unwrapped(alias), other);
    }
    for (Item& item : items_[side]) {
      if (item.isPaired) continue;
      const std::string key = item.folder + unwrapped(item.name);
      if (Item* other = others.find(key)) pair(key, side, item, *other);
    }
  }

  // A model that is saved with its head has one more part in each name, such as "transformer.".
  void advise() {
    for (const int side : {0, 1}) {
      std::set<std::string_view> others;
      for (const Item& other : items_[1 - side]) {
        if (!other.isPaired) others.insert(other.name);
      }
      for (const Item& item : items_[side]) {
        if (item.isPaired) continue;
        const std::string_view name = item.name;
        for (size_t end = 0; (end = name.find('.', end) + 1) > 0;) {
          if (!others.contains(name.substr(end))) continue;
          matches_.advice =
              text("'", name, "' is not matched with '", name.substr(end),
                   "'; if they are the same, add --drop-prefix '", name.substr(0, end), "'");
          return;
        }
      }
    }
  }

  std::vector<std::string> prefixes_ = {"module.", "_orig_mod."};
  std::array<std::vector<Item>, 2> items_;
  Matches matches_;
};

}  // namespace

Matches match(std::array<Contents, 2>& sides, const std::vector<std::string>& paths,
              const std::vector<std::string>& dropPrefixes) {
  return Matcher(sides, dropPrefixes).run(paths);
}

}  // namespace nd4j::report
