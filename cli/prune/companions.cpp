#include "cli/prune/companions.h"

#include <filesystem>

#include "checkpoint/formats/format.h"
#include "checkpoint/names.h"
#include "cli/prune/conversion.h"
#include "report/figures.h"

namespace nd4j::cli {
namespace {

using namespace model;
namespace fs = std::filesystem;

class Companions {
 public:
  Companions(Plan& plan, std::shared_ptr<Storage> storage, const std::vector<File>& copies)
      : plan_(plan), storage_(std::move(storage)) {
    for (const File& file : plan.inputs) readPaths_.insert(file.path);
    for (size_t index = 0; index < plan.files.size(); ++index) {
      writtenFor_[storage_->status(plan.files[index].origin).identity] = index;
    }
    // A file with no weights passes for a copy too, and a small one may be a vocabulary or a mean.
    for (const File& file : copies) {
      if (contains(file.name(), "model") || file.size > kSmall) copies_.insert(file.identity);
    }
  }

  void addAll() {
    for (std::vector<std::string> pending{plan_.root}; !pending.empty();) {
      const std::string folder = std::move(pending.back());
      pending.pop_back();
      const std::vector<File> entries = storage_->list(folder);
      if (entries.empty()) plan_.emptyFolders.push_back(within(folder));
      for (const File& file : entries) {
        if (file.name().starts_with('.') || readPaths_.contains(file.path)) continue;
        if (file.kind != File::kFolder) {
          add(file);
        } else if (!isCacheOfBlobs(file)) {
          pending.push_back(file.path);
        }
      }
    }
    say("left out, as other saves of the model or a trainer's state: ", leftOut_);
    say("copied without pruning, though they may hold weights: ", doubtful_);
  }

 private:
  static constexpr uint64_t kSmall = 1 << 20;
  static constexpr uint64_t kLarge = 64 << 20;

  std::string within(const std::string& path) const {
    return fs::path(path).lexically_relative(plan_.root);
  }

  // A Hugging Face cache keeps its files there, and its snapshots are links to them.
  bool isCacheOfBlobs(const File& folder) const {
    return folder.name() == "blobs" &&
           storage_->status(besidePath(folder.path, "snapshots")).kind == File::kFolder;
  }

  // ONNX keeps large weights in a file such as model.onnx_data, beside model.onnx.
  bool isCopy(const File& file) const {
    const size_t onnx = file.path.rfind(".onnx");
    return copies_.contains(file.identity) ||
           (onnx != std::string::npos &&
            copies_.contains(storage_->status(file.path.substr(0, onnx + 5)).identity));
  }

  void add(const File& file) {
    if (file.kind != File::kRegular) {
      plan_.notices.push_back(text(
          file.path,
          " is not copied: ", file.problem.empty() ? "it is a link to a folder" : file.problem));
    } else if (const auto written = writtenFor_.find(file.identity); written != writtenFor_.end()) {
      const bool isConverted = !plan_.files[written->second].original;
      const size_t link =
          plan_.addFile(isConverted ? convertedPath(file.path) : file.path, file.path);
      plan_.files[link].sameAs = written->second;
    } else if (isCopy(file)) {
      leftOut_.insert(within(file.path));
    } else {
      if (promisedBy(file.name()) != Format::kOther || file.size > kLarge)
        doubtful_.insert(within(file.path));
      plan_.inputs.push_back(file);
      plan_.addCopy(sourceOf(storage_, file));
    }
  }

  void say(const char* what, const std::set<std::string>& paths) {
    if (!paths.empty()) plan_.notices.push_back(text(what, report::firstOf(paths, 8)));
  }

  Plan& plan_;
  std::shared_ptr<Storage> storage_;
  std::set<std::string> readPaths_;
  std::map<std::string, size_t> writtenFor_;  ///< Planned files, by the identity of their origins.
  std::set<std::string> copies_;              ///< Their identities.
  std::set<std::string> leftOut_;
  std::set<std::string> doubtful_;
};

}  // namespace

void addCompanions(Plan& plan, const std::shared_ptr<Storage>& storage,
                   const std::vector<File>& copies) {
  Companions(plan, storage, copies).addAll();
}

}  // namespace nd4j::cli
