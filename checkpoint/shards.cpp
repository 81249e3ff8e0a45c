#include "checkpoint/shards.h"

#include <algorithm>
#include <unordered_set>

#include "checkpoint/formats/format.h"
#include "checkpoint/formats/json.h"
#include "checkpoint/names.h"
#include "checkpoint/out_of_memory.h"
#include "checkpoint/saved_name.h"

namespace nd4j::checkpoint {
namespace {

// Moves to the skipped each tensor for which `whySkipped` gives a reason.
void skipIf(Contents& contents, const std::function<Skipped(const Tensor&)>& whySkipped) {
  std::erase_if(contents.tensors, [&](const Tensor& tensor) {
    Skipped skipped = whySkipped(tensor);
    if (skipped.reason.empty()) return false;
    contents.skipped.push_back(std::move(skipped));
    return true;
  });
}

class Shards {
 public:
  explicit Shards(const Source& source) : source_(source), index_(source) {
    for (const std::string& shard : index_.shards) {
      files_[shard] = source.storage->status(besidePath(source.file.path, shard));
    }
  }

  void read(const std::string& shard) {
    const File& file = files_.at(shard);
    const SharedSource source = sourceOf(source_.storage, file);
    all_.files.push_back(file);
    Contents contents = readAs(identify(*source), source);

    // Files are compared, not paths, as two paths may lead to one shard.
    const auto whyStale = [&](const std::string& name) {
      const auto listed = index_.shardOf.find(name);
      if (listed == index_.shardOf.end()) {
        ++unlisted_[name];
      } else if (files_.at(*listed->second).identity != file.identity) {
        return text("a stale copy; the index gives it to ", *listed->second);
      } else {
        seen_.insert(name);
      }
      return std::string();
    };
    for (Skipped& skipped : contents.skipped) {
      if (std::string reason = whyStale(skipped.name); !reason.empty()) {
        skipped = {file.path, skipped.name, std::move(reason)};
      }
    }
    skipIf(contents, [&](const Tensor& tensor) {
      return Skipped{file.path, tensor.name, whyStale(tensor.name)};
    });
    read_.insert(file.identity);
    all_.append(std::move(contents));
  }

  Contents finish(Remarks&& refused) {
    all_.Remarks::append(std::move(refused));
    // A tensor that the index leaves out is loaded all the same, if there is only one.
    skipIf(all_, [&](const Tensor& tensor) {
      const auto copies = unlisted_.find(tensor.name);
      if (copies == unlisted_.end() || copies->second == 1) return Skipped{};
      return Skipped{tensor.file(), tensor.name,
                     "several shards hold it, and the index does not say which counts",
                     roleOf(tensor.name, tensor.shape, tensor.type)};
    });

    std::map<std::string, std::vector<std::string>> missing;
    for (const auto& [name, shard] : index_.shardOf) {
      if (read_.contains(files_.at(*shard).identity) && !seen_.contains(name)) {
        missing[*shard].push_back(name);
      }
    }
    for (const auto& [shard, names] : missing) {
      const std::string others = names.size() > 1 ? text(", nor ", names.size() - 1, " more") : "";
      all_.refusals.emplace_back(
          source_.file.path,
          text("the shard '", shard, "' does not hold '", std::ranges::min(names, naturalLess), "'",
               others, ", as the index says; the two may be from different saves"));
    }
    return std::move(all_);
  }

 private:
  const Source& source_;
  const ShardIndex index_;
  std::map<std::string, File> files_;
  std::unordered_set<std::string> read_;  ///< The identities of the shards that were read.
  std::unordered_set<std::string> seen_;
  std::unordered_map<std::string, int> unlisted_;
  Contents all_;
};

}  // namespace

bool isShardIndex(std::string_view name) {
  return (contains(name, ".safetensors.index.") || contains(name, ".bin.index.")) &&
         name.ends_with(".json") && !name.starts_with('.');
}

ShardIndex::ShardIndex(const Source& source) try {
  const Format& format = identify(source);
  if (format.isStandIn) {
    refuse(source, format.whyUnread);
  }
  readJson(source, 0, source.size, "index", [&](auto path, const JsonValue& value) {
    if (path.size() != 2 || path[0] != "weight_map") return;
    if (value.kind != JsonValue::kString || value.text.empty()) {
      refuse(source, "weight_map gives no file name for '", path[1], "'");
    }
    std::string_view shard = value.text;
    while (shard.starts_with("./")) shard.remove_prefix(2);
    if (leavesFolder(shard)) refuse(source, "the shard path '", value.text, "' leaves the folder");
    shardOf[path[1]] = &*shards.emplace(shard).first;
  });
  if (shards.empty()) {
    refuse(source, "JSON text, but not a shard index: no weight_map names a shard");
  }
} catch (...) {
  rethrowAt(source.file.path);
}

std::vector<Skipped> findMissingShards(const std::vector<File>& files) {
  std::map<std::string, std::set<int>> numbersByFirst;
  for (const File& file : files) {
    const SavedName name(file.name());
    if (name.isShard()) numbersByFirst[besidePath(file.path, name.shardName(1))].insert(name.shard);
  }
  std::vector<Skipped> missing;
  for (const auto& [first, numbers] : numbersByFirst) {
    const SavedName name(File{first}.name());
    if (std::ssize(numbers) >= name.shards) continue;
    int absent = 1;
    while (numbers.contains(absent)) ++absent;
    missing.push_back(
        {besidePath(first, name.shardName(absent)),
         {},
         text("missing: the folder has ", numbers.size(), " of the ", name.shards, " shards"),
         Role::kWeight});
  }
  return missing;
}

Contents readShards(const Source& index, const std::vector<std::string>& shards) {
  Shards reader(index);
  requireUnchanged(*index.storage, index.file);  // since the search, which chose the shards by it
  Remarks refused;
  for (const std::string& shard : shards) refused.attempt([&] { reader.read(shard); });
  return reader.finish(std::move(refused));
}

}  // namespace nd4j::checkpoint
