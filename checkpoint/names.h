// The names of files and tensors.
#pragma once

#include <string>
#include <string_view>

namespace nd4j::checkpoint {

/// Orders runs of digits by their value, so that layer 2 comes before layer 10.
bool naturalLess(std::string_view a, std::string_view b);

/// The name of a file without its last extension.
std::string stemOf(const std::string& path);

/// The path of `name` in the folder that holds `path`.
std::string besidePath(const std::string& path, std::string_view name);

/// Whether a path that a file gives for another could lead out of the first one's folder.
bool leavesFolder(std::string_view path);

}  // namespace nd4j::checkpoint
