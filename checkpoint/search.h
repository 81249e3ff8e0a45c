// From the paths that a user names to what may be checkpoints under them.
//
// The search lists folders and reads indexes. It leaves the first bytes of other files for later,
// so that on a cluster the driver does not wait for each of them in turn.
#pragma once

#include "checkpoint/copies.h"

namespace nd4j::checkpoint {

/// A file, or an index with its shards. It is a description, which can be sent to another machine.
struct Candidate {
  enum Origin : uint8_t {
    kNamed,    ///< It must hold tensors.
    kMatched,  ///< A glob named it, so it may be anything. It is skipped unless it holds tensors.
    kFound,    ///< It is in a folder, and is ignored unless it looks like a model.
    kIndex,
  };

  File file;
  Origin origin = kNamed;
  uint64_t bytes = 0;                 ///< Of the file, or of the shards.
  std::vector<std::string> shards{};  ///< Those that no earlier index has named.
  Neighbours neighbours{};
};

struct Search : Remarks {
  std::vector<Candidate> candidates;
};

/// Looks at files, shard indexes and folders. A file that is reached twice is found once. `origin`
/// is kNamed or kMatched.
Search findCandidates(const std::shared_ptr<Storage>& storage,
                      const std::vector<std::string>& paths,
                      Candidate::Origin origin = Candidate::kNamed);

}  // namespace nd4j::checkpoint
