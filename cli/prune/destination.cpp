#include "cli/prune/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "checkpoint/formats/format.h"

namespace nd4j::cli {
namespace {

namespace fs = std::filesystem;
using checkpoint::Refusal;

bool isWithin(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// An input is lost if its file goes, and also if any link that leads to it does.
bool holds(const fs::path& target, const fs::path& input) {
  for (fs::path hop = fs::absolute(input); !fs::equivalent(target, input);) {
    hop = fs::canonical(hop.parent_path()) / hop.filename();
    if (isWithin(hop, target)) break;
    if (!fs::is_symlink(hop)) return false;
    hop = hop.parent_path() / fs::read_symlink(hop);
  }
  return true;
}

void checkName(const Plan& plan, const std::string& named, const std::string& name) {
  const bool isSafetensors = name.ends_with(".safetensors");
  const bool namesFormat = checkpoint::promisedBy(name) != checkpoint::Format::kOther;
  if (plan.isFolder && namesFormat) {
    throw Refusal(named, "the input is a folder, so -o names a folder too, not a file");
  }
  if (!plan.isFolder && !isSafetensors &&
      (namesFormat || name.ends_with(".json") || named.ends_with('/'))) {
    throw Refusal(named, "the input is a file, so -o names a file; end the name in .safetensors");
  }
}

// So that a mistyped -o does not cost a home folder or a project, which have folders of their own.
void checkReplaceable(const Plan& plan, const std::string& named, const fs::path& target) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(target)) {
    if (!fs::is_directory(entry.symlink_status()) || fs::is_empty(entry)) continue;
    const fs::path name = entry.path().lexically_relative(target);
    const auto isBelow = [&](const PlannedFile& file) { return isWithin(file.path, name); };
    if (std::ranges::any_of(plan.files, isBelow)) continue;
    throw Refusal(named, text("--force would delete its folder '", name.string(),
                              "', which the pruned model does not have; remove that first"));
  }
}

bool isMountPoint(const fs::path& folder) {
  struct stat own{};
  struct stat above{};
  return stat(folder.c_str(), &own) == 0 && stat(folder.parent_path().c_str(), &above) == 0 &&
         own.st_dev != above.st_dev;
}

}  // namespace

fs::path checkDestination(const Plan& plan, const std::string& named, bool force) {
  fs::path target = fs::weakly_canonical(fs::absolute(named));
  if (!target.has_filename()) target = target.parent_path();
  const fs::file_status status = fs::symlink_status(target);
  if (!fs::exists(status)) {
    if (!fs::exists(target.parent_path()))
      throw Refusal(named, "the folder that is to hold it does not exist");
    checkName(plan, named, target.filename());
    return target;
  }

  for (const checkpoint::File& input : plan.inputs) {
    if (!holds(target, input.path)) continue;
    throw Refusal(
        named, text("writing there would replace the input ", input.path, "; choose another name"));
  }
  if (status.type() != (plan.isFolder ? fs::file_type::directory : fs::file_type::regular)) {
    throw Refusal(named, plan.isFolder
                             ? "the input is a folder, so -o names a folder too, and this is a file"
                             : "the input is a file, so -o names a file, not a folder or a device");
  }
  checkName(plan, named, fs::path(named).filename());
  if (!force && !(plan.isFolder && fs::is_empty(target))) {
    throw Refusal(named, "it exists already; add --force to replace it");
  }
  if (access(target.c_str(), W_OK) != 0) throw Refusal(named, "it is write-protected");
  if (plan.isFolder && (isMountPoint(target) || fs::equivalent(target, "."))) {
    throw Refusal(named,
                  "a mount point or the current folder cannot be replaced; name a folder in it");
  }
  if (plan.isFolder) checkReplaceable(plan, named, target);
  return target;
}

}  // namespace nd4j::cli
