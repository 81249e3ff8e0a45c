#include "cli/prune/staging.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "cli/prune/target.h"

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
      target_(checkTarget(plan, named_, force)) {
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

void Staging::write(Place place, std::string_view bytes) {
  poll();
  if (fd_ < 0 || place.file != openFile_) {
    close();
    const fs::path path =
        plan_.isFolder ? hidden_ / "new" / plan_.files[place.file].path : hidden_ / "new";
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error) throw std::system_error(error, "cannot write " + named_);
    fd_ = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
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
  poll();
  checkTarget(plan_, named_, force_);  // which may have changed during the work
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

void Staging::close() {
  if (fd_ >= 0) check(::close(std::exchange(fd_, -1)) == 0);
}

void Staging::check(bool succeeded) const {
  if (succeeded) return;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + named_);
}

}  // namespace nd4j::cli
