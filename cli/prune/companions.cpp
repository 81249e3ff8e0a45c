#include "cli/prune/companions.h"

#include <filesystem>
#include <set>

#include "checkpoint/formats/format.h"

namespace nd4j::cli {

using namespace checkpoint;

std::vector<File> findCompanions(Storage& storage, const std::string& folder,
                                 const std::vector<File>& read,
                                 const std::vector<std::string>& skipped,
                                 std::vector<std::string>& notices) {
  // In a Hugging Face cache, a file also lies under a name that says nothing.
  std::set<std::string> readPaths;
  std::set<std::string> models;
  for (const File& file : read) {
    readPaths.insert(file.path);
    models.insert(file.identity);
  }
  for (const std::string& path : skipped) models.insert(storage.status(path).identity);

  std::vector<File> companions;
  std::set<std::string> leftOut;
  for (std::vector<std::string> pending{folder}; !pending.empty();) {
    const std::vector<File> entries = storage.list(pending.back());
    pending.pop_back();
    for (const File& file : entries) {
      if (file.name().starts_with('.') || readPaths.contains(file.path)) continue;
      if (file.kind == File::kFolder) {
        pending.push_back(file.path);
      } else if (file.kind != File::kRegular) {
        notices.push_back(text(file.path, " is not copied: ",
                               file.problem.empty() ? "it is a link to a folder" : file.problem));
      } else if (models.contains(file.identity) || promisedBy(file.name()) != Format::kOther) {
        leftOut.insert(std::filesystem::path(file.path).lexically_relative(folder));
      } else {
        companions.push_back(file);
      }
    }
  }

  constexpr size_t kShown = 8;
  std::string names;
  for (size_t k = 0; const std::string& path : leftOut) {
    if (k++ < kShown) names += text(k > 1 ? ", " : "", path);
  }
  if (leftOut.size() > kShown) names += text(" and ", leftOut.size() - kShown, " more");
  if (!names.empty())
    notices.push_back(text("left out, as they may hold unpruned weights: ", names));
  return companions;
}

}  // namespace nd4j::cli
