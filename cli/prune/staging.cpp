#include "cli/prune/staging.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "cli/prune/destination.h"

namespace nd4j::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kInterrupts[] = {SIGINT, SIGTERM, SIGHUP};
constinit std::atomic<int> noted = 0;

}  // namespace

Staging::DeferredInterrupts::DeferredInterrupts() {
  for (size_t k = 0; k < std::size(kInterrupts); ++k) {
    handlers_[k] = std::signal(kInterrupts[k], [](int signal) { noted = signal; });
    if (handlers_[k] == SIG_IGN) std::signal(kInterrupts[k], SIG_IGN);  // as under nohup
  }
}

Staging::DeferredInterrupts::~DeferredInterrupts() {
  for (size_t k = 0; k < std::size(kInterrupts); ++k) std::signal(kInterrupts[k], handlers_[k]);
  if (noted != 0) std::raise(noted);
}

Staging::Staging(const Plan& plan, std::string target, bool force)
    : plan_(plan),
      named_(std::move(target)),
      force_(force),
      target_(checkDestination(plan, named_, force)) {
  std::string pattern = target_.parent_path() / ".ndops-XXXXXX";
  check(mkdtemp(pattern.data()) != nullptr);
  hidden_ = pattern;
}

Staging::~Staging() {
  if (fd_ >= 0) ::close(fd_);
  std::error_code ignored;
  fs::remove_all(hidden_, ignored);
}

void Staging::poll() {
  if (noted != 0) throw std::runtime_error("interrupted");
}

void Staging::write(Target place, std::string_view bytes) {
  poll();
  if (fd_ < 0 || place.file != openFile_) {
    close();
    const fs::path path = pathOf(place.file);
    makeFolder(path.parent_path());
    const fs::perms mode =
        fs::status(plan_.files[place.file].origin).permissions() & fs::perms::all;
    fd_ = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
               static_cast<mode_t>(mode | fs::perms::owner_write));
    check(fd_ >= 0);
    openFile_ = place.file;
  }
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written = pwrite(fd_, bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(place.offset + done));
    check(written >= 0 || errno == EINTR);
    if (written > 0) done += written;
  }
}

// A file takes another's place in one step. A folder cannot, so the old one is first moved aside.
void Staging::commit() {
  close();
  addLinksAndFolders();
  if (fs::exists(target_)) flush();  // or a power cut could take the old and the new together
  poll();
  checkDestination(plan_, named_, force_);  // which may have changed during the work
  const fs::path old = hidden_ / "old";
  const bool movesAside = plan_.isFolder && fs::exists(target_);
  if (fs::exists(target_)) fs::permissions(hidden_ / "new", fs::status(target_).permissions());
  if (movesAside) check(rename(target_.c_str(), old.c_str()) == 0);
  if (rename((hidden_ / "new").c_str(), target_.c_str()) == 0) return;

  const std::error_code error(errno, std::generic_category());
  if (movesAside && rename(old.c_str(), target_.c_str()) != 0) {
    hidden_.clear();
    throw std::system_error(
        error, text("cannot write ", named_, ", and what it held is now in ", old.string()));
  }
  throw std::system_error(error, "cannot write " + named_);
}

fs::path Staging::pathOf(size_t file) const {
  return plan_.isFolder ? hidden_ / "new" / plan_.files[file].path : hidden_ / "new";
}

void Staging::makeFolder(const fs::path& folder) const {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw std::system_error(error, "cannot write " + named_);
}

void Staging::addLinksAndFolders() const {
  for (const std::string& folder : plan_.emptyFolders) makeFolder(hidden_ / "new" / folder);
  for (size_t file = 0; file < plan_.files.size(); ++file) {
    const std::optional<size_t> sameAs = plan_.files[file].sameAs;
    if (!sameAs) continue;
    makeFolder(pathOf(file).parent_path());
    check(link(pathOf(*sameAs).c_str(), pathOf(file).c_str()) == 0);
  }
}

void Staging::flush() const {
  for (size_t file = 0; file < plan_.files.size(); ++file) {
    poll();
    const int fd = open(pathOf(file).c_str(), O_WRONLY | O_CLOEXEC);
    check(fd >= 0);
    const bool isSafe = fdatasync(fd) == 0;
    check(::close(fd) == 0 && isSafe);
  }
}

void Staging::close() {
  if (fd_ >= 0) check(::close(std::exchange(fd_, -1)) == 0);
}

void Staging::check(bool succeeded) const {
  if (succeeded) return;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + named_);
}

}  // namespace nd4j::cli
