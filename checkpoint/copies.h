// Telling by their names which of a folder's files hold the same weights as others.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace nd4j::checkpoint {

/// For each file or shard index among `names` that is another copy, why it is one.
std::map<std::string, std::string> findCopies(const std::vector<std::string>& names);

}  // namespace nd4j::checkpoint
