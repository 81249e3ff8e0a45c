// From what the search has found to tensors. A checkpoint is one tensor file, or the shards of one
// index.
#pragma once

#include "checkpoint/formats/format.h"
#include "checkpoint/search.h"

namespace nd4j::checkpoint {

constexpr const char* kNoArrays = "a pickle with no arrays";
constexpr const char* kNotIndexed = "the folder's shard index does not name it";

/// What becomes of a file. With neither, it is ignored.
struct Verdict {
  const Format* format = nullptr;  ///< It is read as this, which may be to refuse it.
  std::optional<Skipped> skipped{};
};

/// Reads the first bytes of a candidate that is not an index. They decide what is read; the name
/// only decides whether an unreadable file is worth a word.
Verdict judge(const std::shared_ptr<Storage>& storage, const Candidate& candidate);

/// What a checkpoint holds, with the conventions applied. A file that cannot be read is left out,
/// and is among the refusals. `seeStored`, if given, is shown what it holds before the conventions.
Contents readCheckpoint(const std::shared_ptr<Storage>& storage, const Candidate& candidate,
                        const std::function<void(const Contents&)>& seeStored = nullptr);

/// All the checkpoints under a path, together.
Contents readAll(const std::shared_ptr<Storage>& storage, const std::string& path);

using NamedArrays = std::vector<std::pair<std::string, NDArray>>;

/// Arrays on any devices as a checkpoint. Throws Error for a name that
/// is used twice. If `mayBeTied`, views of the same elements count once, as in a PyTorch file.
Contents readArrays(const NamedArrays& arrays, bool mayBeTied = false);

}  // namespace nd4j::checkpoint
