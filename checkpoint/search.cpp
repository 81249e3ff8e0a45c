#include "checkpoint/search.h"

#include <algorithm>
#include <unordered_set>

#include "checkpoint/checkpoint.h"
#include "checkpoint/formats/format.h"
#include "checkpoint/formats/gguf.h"
#include "checkpoint/names.h"
#include "checkpoint/shards.h"

namespace nd4j::checkpoint {
namespace {

// Several paths may lead to one file, and the one whose name says most decides what becomes of it:
// in a Hugging Face cache, that is the link and not the blob. The lower this is, the more it says.
constexpr int kVaguest = 3;
int vaguenessOf(const std::string& name) {
  const Format::Kind kind = promisedBy(name);
  const bool hasEnding = name.find('.', 1) != std::string::npos;
  return kind == Format::kTensors ? 0 : kind == Format::kModel ? 1 : hasEnding ? 2 : kVaguest;
}

struct Folder {
  std::vector<File> files;
  std::vector<std::string> below;
  Originals originals;
  std::map<std::string, std::string> copies;  ///< By name, with the reason.
  std::vector<File> indexes;                  ///< Those that are not copies.
  /// One that lists all the safetensors files that count. A variant's lists only that variant's.
  std::string wholeIndex;

  /// For a file that no index lists, the path of the one that should have, if any.
  std::string indexOver(const SavedName& name) const {
    if (!name.isSafetensors() && name.ending != ".bin") return {};
    for (const File& index : indexes) {
      if (SavedName(index.name()).save() == name.save()) return index.path;
    }
    return name.isSafetensors() ? wholeIndex : "";
  }
};

class Searcher {
 public:
  Searcher(std::shared_ptr<Storage> storage, Candidate::Origin origin,
           const std::vector<std::string>& paths)
      : storage_(std::move(storage)), origin_(origin) {
    if (origin != Candidate::kMatched) return;
    // The files that a glob matches in one folder may be copies of each other, as in a search.
    std::map<std::string, std::vector<File>> byFolder;
    for (const std::string& path : paths) byFolder[besidePath(path, "")].push_back({path});
    for (const auto& [folder, files] : byFolder) matched_[folder] = Originals(files, {});
  }

  void add(const std::string& path) {
    const File file = storage_->status(path);
    if (file.kind == File::kFolder || file.kind == File::kLinkToFolder) return addTree(path);
    found_.attempt([&] {
      const SharedSource source = sourceOf(storage_, file);
      const SavedName name(file.name());
      const Neighbours neighbours = matched_[besidePath(path, "")].neighboursOf(name);
      if (std::optional<Skipped> copy = skipIndexAsCopy(file, neighbours)) {
        found_.skipped.push_back(std::move(*copy));
      } else if (name.isIndex ||
                 (origin_ == Candidate::kNamed && identify(*source).name == "json")) {
        addIndex(file, ShardIndex(*source));
      } else if (claim(file)) {
        addAlone({file, origin_, file.size, {}, neighbours});
      } else if (const auto earlier = alone_.find(file.identity); earlier != alone_.end()) {
        found_.candidates[earlier->second].origin = origin_;
      }
    });
  }

  Search finish() {
    std::erase_if(found_.candidates, [](const Candidate& each) { return each.file.path.empty(); });
    // A later path may have named a file that the search of its folder passed over.
    for (auto& [key, skipped] : skippedFiles_) {
      if (!claimed_.contains(key)) found_.skipped.push_back(std::move(skipped));
    }
    found_.dropRepeatedRefusals();
    return std::move(found_);
  }

 private:
  static const std::string& keyOf(const File& file) {
    return file.kind == File::kRegular ? file.identity : file.path;
  }

  // Whether this is the first path to the file that has it read.
  bool claim(const File& file) { return claimed_.insert(keyOf(file)).second; }

  std::optional<Skipped> skipIndexAsCopy(const File& file, const Neighbours& neighbours) const {
    const SavedName name(file.name());
    if (!name.isIndex || name.isSafetensors()) return std::nullopt;
    std::optional<Skipped> skipped = skipAsCopy(storage_, file, neighbours, false);
    if (skipped) skipped->reason += kGiveItsPath;
    return skipped;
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
    std::unordered_set<std::string> own;
    size_t shared = 0;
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
        if (earlier) found_.candidates[earlier.mapped()].file.path.clear();  // finish drops it
        candidate.shards.push_back(name);
        candidate.bytes += shard.size;
        own.insert(shard.identity);
      } else {
        shared += !own.contains(shard.identity);
      }
    }
    if (candidate.shards.empty()) return;
    if (shared > 0) {
      found_.notices.push_back(
          text(file.path, ": its figures leave out ", counted(shared, "shard"),
               " that an earlier checkpoint has too; report on it alone for all of them"));
    }
    found_.candidates.push_back(std::move(candidate));
  }

  // Links to folders are not followed, so the walk ends.
  Folder list(const std::string& path) {
    std::vector<File> entries;
    found_.attempt([&] { entries = storage_->list(path); });
    std::ranges::sort(entries, {}, &File::path);
    Folder folder;
    for (File& entry : entries) {
      if (entry.kind == File::kFolder) {
        // Every ext4 volume has a lost+found that only root may read.
        if (!entry.name().starts_with('.') && entry.name() != "lost+found")
          folder.below.push_back(entry.path);
      } else if (entry.kind != File::kLinkToFolder) {
        folder.files.push_back(std::move(entry));
      }
    }
    return folder;
  }

  // Depth first, without recursion: a tree may be deeper than a JVM thread's stack allows.
  std::vector<Folder> listFolders(const std::string& root) {
    std::vector<Folder> folders;
    std::vector<std::pair<std::string, Originals>> pending{{root, {}}};
    while (!pending.empty()) {
      const auto [path, above] = std::move(pending.back());
      pending.pop_back();
      Folder& folder = folders.emplace_back(list(path));
      Originals originals = folder.originals = Originals(folder.files, above);
      folder.copies = findCopies(folder.files);
      // A Hugging Face cache often has the safetensors in another revision than the .bin files.
      for (const std::string& next : folder.below) {
        if (originals.hasSafetensors() || !besidePath(next, "").ends_with("snapshots/")) break;
        if (const Originals own(list(next).files, {}); own.hasSafetensors()) originals = own;
      }
      for (size_t k = folder.below.size(); k-- > 0;)
        pending.emplace_back(folder.below[k], originals);
    }
    return folders;
  }

  void addIndexes(Folder& folder) {
    for (const File& file : folder.files) {
      const SavedName name(file.name());
      if (!name.isIndex) continue;
      const auto copy = folder.copies.find(name.file);
      const std::optional<Skipped> skipped =
          copy != folder.copies.end() ? Skipped{file.path, {}, copy->second}
                                      : skipIndexAsCopy(file, folder.originals.neighboursOf(name));
      if (skipped) skippedInRound_.emplace_back(file, *skipped);
      Remarks unheeded;  // what is wrong with an index that is skipped does not matter
      (skipped ? unheeded : found_).attempt([&] {
        const ShardIndex index(*sourceOf(storage_, file));
        if (skipped) {
          for (const std::string& shard : index.shards)
            folder.copies.emplace(shard, skipped->reason);
          return;
        }
        addIndex(file, index);
        folder.indexes.push_back(file);
        if (name.isSafetensors() && name.variant == 0) folder.wholeIndex = file.path;
      });
    }
  }

  // A file that an index leaves out may be an older save of the same tensors, or may hold others.
  Skipped skipAsUnindexed(const File& file, const std::string& index) const {
    const SavedName name(file.name());
    if (!name.isShard() && name.save() == SavedName(File{index}.name()).save()) {
      return {file.path,
              {},
              text(kNotIndexed, ", though transformers loads it in place of the shards"),
              Role::kWeight};
    }
    const bool isCopy = name.isConsolidated() || holdsNoOtherWeight(storage_, file, index);
    return {file.path, {}, kNotIndexed, isCopy ? Role::kOther : Role::kWeight};
  }

  void addFile(const Folder& folder, const File& file) {
    const SavedName name(file.name());
    if (name.isIndex || shardPaths_.contains(file.path)) return;
    if (const auto copy = folder.copies.find(name.file); copy != folder.copies.end()) {
      skippedInRound_.emplace_back(file, Skipped{file.path, {}, copy->second});
    } else if (const std::string index = folder.indexOver(name); !index.empty()) {
      skippedInRound_.emplace_back(file, skipAsUnindexed(file, index));
    } else if (!skippedKeys_.contains(keyOf(file)) && claim(file)) {
      Neighbours neighbours = folder.originals.neighboursOf(name);
      neighbours.hasIndex = !folder.wholeIndex.empty();
      addAlone({file, Candidate::kFound, file.size, {}, std::move(neighbours)});
    }
  }

  // A split GGUF model checks its own parts.
  void noteMissingShards(const Folder& folder) {
    std::vector<File> read;
    std::ranges::copy_if(folder.files, std::back_inserter(read), [&](const File& file) {
      const SavedName name(file.name());
      const bool isRead =
          name.isSafetensors() || (name.ending == ".bin" && !folder.originals.hasSafetensors());
      return isRead && !shardPaths_.contains(file.path) && !folder.copies.contains(name.file) &&
             folder.indexOver(name).empty();
    });
    std::vector<Skipped> missing = findMissingShards(read);
    moveAll(missing, found_.skipped);
  }

  void addTree(const std::string& root) {
    const size_t first = found_.candidates.size();
    const size_t refusals = found_.refusals.size();
    std::vector<Folder> folders = listFolders(root);
    for (Folder& folder : folders) addIndexes(folder);
    for (int vagueness = 0; vagueness <= kVaguest; ++vagueness) {
      for (const Folder& folder : folders) {
        for (const File& file : folder.files) {
          if (vaguenessOf(file.name()) == vagueness) addFile(folder, file);
        }
      }
      // Only now, as a name that is passed over may be a link to a file that counts.
      for (auto& [file, skipped] : std::exchange(skippedInRound_, {})) {
        if (skippedKeys_.insert(keyOf(file)).second)
          skippedFiles_.emplace_back(keyOf(file), std::move(skipped));
      }
    }
    for (const Folder& folder : folders) noteMissingShards(folder);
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
  std::map<std::string, Originals> matched_;       ///< By folder.
  std::unordered_map<std::string, size_t> alone_;  ///< Candidates of one file, by its identity.
  // Files that are skipped for their names: in this round of addTree, and in the earlier ones.
  std::vector<std::pair<File, Skipped>> skippedInRound_;
  std::vector<std::pair<std::string, Skipped>> skippedFiles_;
  std::unordered_set<std::string> skippedKeys_;
};

}  // namespace

Search findCandidates(const std::shared_ptr<Storage>& storage,
                      const std::vector<std::string>& paths, Candidate::Origin origin) {
  Searcher searcher(storage, origin, paths);
  for (const std::string& path : paths) searcher.add(path);
  return searcher.finish();
}

}  // namespace nd4j::checkpoint
