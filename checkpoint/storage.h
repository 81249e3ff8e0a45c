// Where files are: on this machine, or behind a host program such as Hadoop.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace nd4j::checkpoint {

/// Fills `to` with exactly `bytes` bytes from `offset`, or throws. For one thread at a time.
using Reader = std::function<void(uint64_t offset, void* to, size_t bytes)>;

/// What a path led to when it was looked at. Links are followed.
struct File {
  /// kSpecial is a pipe, a socket or a device. kUnreadable may be a link that leads nowhere.
  enum Kind : uint8_t { kRegular, kFolder, kLinkToFolder, kSpecial, kUnreadable };

  std::string path;
  Kind kind = kRegular;
  uint64_t size = 0;
  std::string identity{};  ///< Equal for all the paths that lead to one file or folder.
  std::string version{};   ///< Differs once the file has been written to or replaced.
  std::string problem{};   ///< Why it is special or unreadable.

  bool isFolder() const { return kind == kFolder || kind == kLinkToFolder; }
  std::string name() const { return path.substr(path.rfind('/') + 1); }
};

/// A lasting failure is a Refusal. Any other exception passes through the engine, and ends its
/// work.
class Storage {
 public:
  virtual ~Storage() = default;

  /// A path that leads to no file or folder is File::kUnreadable.
  virtual File status(const std::string& path) = 0;
  /// What is in a folder, in any order. Each path is the folder's, and then a name.
  virtual std::vector<File> list(const std::string& folder) = 0;
  /// Called often, so it should be cheap.
  virtual Reader open(const File& file) = 0;
};

}  // namespace nd4j::checkpoint
