#include "checkpoint/search.h"

#include <algorithm>
#include <unordered_set>

#include "checkpoint/checkpoint.h"
#include "checkpoint/copies.h"
#include "checkpoint/formats/format.h"
#include "checkpoint/formats/gguf.h"
#include "checkpoint/formats/safetensors.h"
#include "checkpoint/names.h"
#include "checkpoint/shards.h"

namespace nd4j::checkpoint {
namespace {

bool isNamedSafetensors(const std::string& name) {
  return name.ends_with(".safetensors") && !name.starts_with('.');
}

bool isOfSafetensors(const std::string& index) {
  return index.find(".safetensors.") != std::string::npos;
}

// Of several paths to one file, the one that says most about it goes first. In a Hugging Face cache
// the links have names and the blobs do not, and a blob is counted or passed over as its link is.
int vaguenessOf(const std::string& name) {
  const Format::Kind kind = promisedBy(name);
  return kind + (kind == Format::kOther && name.find('.', 1) == std::string::npos);
}
constexpr int kVaguest = Format::kOther + 1;

struct Folder {
  std::vector<File> files;
  bool isBesideSafetensors = false;
  std::map<std::string, std::string> copies{};  ///< By name, with the reason.
  bool hasIndex = false;                        ///< One that lists all that counts in the folder.
  std::unordered_set<std::string> indexedTensors{};
};

class Searcher {
 public:
  Searcher(std::shared_ptr<Storage> storage, Candidate::Origin origin)
      : storage_(std::move(storage)), origin_(origin) {}

  // What a glob matches in one folder is judged as that folder's files are.
  void expect(const std::string& path) {
    if (origin_ == Candidate::kMatched && isNamedSafetensors(File{path}.name())) {
      withSafetensors_.insert(besidePath(path, ""));
    }
  }

  void add(const std::string& path) {
    const File file = storage_->status(path);
    if (file.kind == File::kFolder || file.kind == File::kLinkToFolder) return addTree(path);
    found_.attempt([&] {
      const SharedSource source = sourceOf(storage_, file);
      const bool isBeside = withSafetensors_.contains(besidePath(path, ""));
      if (isBeside && isShardIndex(file.name()) && !isOfSafetensors(file.name())) {
        found_.skipped.push_back({path, {}, kBesideSafetensors});
      } else if (isShardIndex(file.name()) ||
                 (origin_ == Candidate::kNamed && identify(*source).name == "json")) {
        addIndex(file, ShardIndex(*source));
      } else if (claim(file)) {
        addAlone({file, origin_, file.size, {}, isBeside});
      } else if (const auto earlier = alone_.find(file.identity); earlier != alone_.end()) {
        found_.candidates[earlier->second].origin = origin_;
      }
    });
  }

  Search finish() {
    std::erase_if(found_.candidates, [](const Candidate& each) { return each.file.path.empty(); });
    std::unordered_set<std::string> said;
    std::erase_if(found_.refusals,
                  [&](const Refusal& refusal) { return !said.insert(refusal.message).second; });
    return std::move(found_);
  }

 private:
  // Whether this is the first path to the file.
  bool claim(const File& file) {
    return claimed_.insert(file.kind == File::kRegular ? file.identity : file.path).second;
  }

  void addAlone(Candidate candidate) {
    // Any part of a split GGUF model stands for the first, and that for all.
    const std::vector<std::string> parts = ggufPartsOf(candidate.file.path);
    for (const std::string& path : parts) {
      const File part = storage_->status(path);
      if (part.kind != File::kRegular) break;
      if (claim(part)) candidate.bytes += part.size;
      if (path == parts[0]) candidate.file = part;
    }
    alone_[candidate.file.identity] = found_.candidates.size();
    found_.candidates.push_back(std::move(candidate));
  }

  void addIndex(const File& file, const ShardIndex& index) {
    claim(file);
    Candidate candidate{file, Candidate::kIndex};
    for (const std::string& name : index.shards) {
      const File shard = storage_->status(besidePath(file.path, name));
      // `model/*` names the shards ahead of their index, which still decides what counts in them.
      const auto earlier = alone_.extract(shard.identity);
      const bool isNew = claim(shard);
      shardPaths_.insert(shard.path);
      if (shard.kind != File::kRegular) {
        found_.refusals.emplace_back(
            file.path, text("the shard '", name, "' is missing", shard.problem.empty() ? "" : ": ",
                            shard.problem));
      } else if (isNew || earlier) {
        if (earlier) found_.candidates[earlier.mapped()] = {};
        candidate.shards.push_back(name);
        candidate.bytes += shard.size;
      }
    }
    if (!candidate.shards.empty()) found_.candidates.push_back(std::move(candidate));
  }

  // Links to folders are not followed, so the walk ends.
  void listFolders(const std::string& path, bool isBesideSafetensors,
                   std::vector<Folder>& folders) {
    std::vector<File> entries;
    found_.attempt([&] { entries = storage_->list(path); });
    std::ranges::sort(entries, {}, &File::path);
    Folder folder;
    std::vector<std::string> names;
    std::vector<std::string> below;
    for (File& entry : entries) {
      if (entry.kind == File::kFolder) {
        if (!entry.name().starts_with('.')) below.push_back(entry.path);
      } else if (entry.kind != File::kLinkToFolder) {
        names.push_back(entry.name());
        folder.files.push_back(std::move(entry));
      }
    }
    isBesideSafetensors |= std::ranges::any_of(names, isNamedSafetensors);
    folder.isBesideSafetensors = isBesideSafetensors;
    folder.copies = findCopies(names);
    folders.push_back(std::move(folder));
    for (const std::string& next : below) listFolders(next, isBesideSafetensors, folders);
  }

  void addIndexes(Folder& folder) {
    for (const File& file : folder.files) {
      const std::string name = file.name();
      if (!isShardIndex(name)) continue;
      if (!isOfSafetensors(name) && folder.isBesideSafetensors)
        folder.copies.emplace(name, kBesideSafetensors);
      const auto copy = folder.copies.find(name);
      const bool isCopy = copy != folder.copies.end();
      if (isCopy) passedOver_.emplace_back(file, Skipped{file.path, {}, copy->second});
      Remarks unheeded;  // what is wrong with a copy does not matter
      (isCopy ? unheeded : found_).attempt([&] {
        const ShardIndex index(*sourceOf(storage_, file));
        if (isCopy) {
          for (const std::string& shard : index.shards) folder.copies.emplace(shard, copy->second);
          return;
        }
        addIndex(file, index);
        // A variant's index speaks only of that variant.
        folder.hasIndex |= name.ends_with(".safetensors.index.json");
        for (const auto& listed : index.shardOf) folder.indexedTensors.insert(listed.first);
      });
    }
  }

  // A file that the index leaves out may be an older save of the same tensors, or may hold others.
  Role roleOfUnindexed(const Folder& folder, const File& file) const {
    bool isCopy = file.name().starts_with("consolidated");
    Remarks().attempt([&] {
      isCopy = isCopy || std::ranges::all_of(namesIn(readSafetensors(sourceOf(storage_, file))),
                                             [&](const auto& name) {
                                               return folder.indexedTensors.contains(name);
                                             });
    });
    return isCopy ? Role::kOther : Role::kWeight;
  }

  void addFile(const Folder& folder, const File& file) {
    const std::string name = file.name();
    if (isShardIndex(name) || shardPaths_.contains(file.path)) return;
    if (const auto copy = folder.copies.find(name); copy != folder.copies.end()) {
      passedOver_.emplace_back(file, Skipped{file.path, {}, copy->second});
    } else if (folder.hasIndex && isNamedSafetensors(name)) {
      passedOver_.emplace_back(file,
                               Skipped{file.path, {}, kNotIndexed, roleOfUnindexed(folder, file)});
    } else if (claim(file)) {
      addAlone(
          {file, Candidate::kFound, file.size, {}, folder.isBesideSafetensors, folder.hasIndex});
    }
  }

  void addTree(const std::string& root) {
    const size_t first = found_.candidates.size();
    const size_t refusals = found_.refusals.size();
    std::vector<Folder> folders;
    listFolders(root, false, folders);
    for (Folder& folder : folders) addIndexes(folder);
    for (int vagueness = 0; vagueness <= kVaguest; ++vagueness) {
      for (const Folder& folder : folders) {
        for (const File& file : folder.files) {
          if (vaguenessOf(file.name()) == vagueness) addFile(folder, file);
        }
      }
      // Only now, as a name that is passed over may be a link to a file that counts.
      for (auto& [file, skipped] : std::exchange(passedOver_, {})) {
        if (claim(file)) found_.skipped.push_back(std::move(skipped));
      }
    }
    sortFrom(first);
    if (found_.refusals.size() == refusals) requireTensors(root, folders, first);
  }

  void sortFrom(size_t first) {
    std::vector<Candidate>& all = found_.candidates;
    std::ranges::sort(std::span(all).subspan(first), naturalLess,
                      [](const Candidate& each) -> std::string_view { return each.file.path; });
    for (size_t k = first; k < all.size(); ++k) {
      const auto entry = alone_.find(all[k].file.identity);
      if (entry != alone_.end() && all[k].origin != Candidate::kIndex) entry->second = k;
    }
  }

  // A folder with nothing to read is an error, which also says what it has. Its files count here
  // even if an earlier path has led to them.
  void requireTensors(const std::string& root, const std::vector<Folder>& folders, size_t first) {
    std::vector<Refusal> unread;
    for (int vagueness = 0; vagueness <= kVaguest; ++vagueness) {
      for (const Folder& folder : folders) {
        for (const File& file : folder.files) {
          if (isShardIndex(file.name())) return;
          if (vaguenessOf(file.name()) != vagueness) continue;
          if (promisedBy(file.name()) == Format::kTensors) return;
          const Verdict verdict = judge(storage_, {file, Candidate::kFound});
          if (verdict.format || (verdict.skipped && origin_ == Candidate::kMatched)) return;
          if (verdict.skipped) unread.emplace_back(file.path, verdict.skipped->reason);
        }
      }
    }
    found_.refusals.emplace_back(
        root, "the folder has no safetensors, PyTorch, GGUF, ONNX, npy or npz file");
    moveAll(unread, found_.refusals);
    std::erase_if(alone_, [&](const auto& entry) { return entry.second >= first; });
    found_.candidates.resize(first);
  }

  std::shared_ptr<Storage> storage_;
  Candidate::Origin origin_;
  Search found_;
  std::unordered_set<std::string> claimed_;
  std::unordered_set<std::string> shardPaths_;
  std::unordered_set<std::string> withSafetensors_;
  std::unordered_map<std::string, size_t> alone_;  ///< Candidates of one file, by its identity.
  std::vector<std::pair<File, Skipped>> passedOver_;
};

}  // namespace

Search findCandidates(const std::shared_ptr<Storage>& storage,
                      const std::vector<std::string>& paths, Candidate::Origin origin) {
  Searcher searcher(storage, origin);
  for (const std::string& path : paths) searcher.expect(path);
  for (const std::string& path : paths) searcher.add(path);
  return searcher.finish();
}

}  // namespace nd4j::checkpoint
