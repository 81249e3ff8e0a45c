#include "cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/text.h"

namespace nd4j::cli {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  const bool isStandardOutput = path_ == "/dev/stdout";  // which may lead to a file in use
  if (isStandardOutput || (exists && !S_ISREG(old.st_mode))) {
    fd_ = isStandardOutput ? dup(STDOUT_FILENO) : open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (fd_ < 0) fail();
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) fail();

  // A link keeps pointing at the file, and the file keeps its permissions.
  const std::filesystem::path target = exists ? std::filesystem::canonical(path_).string() : path_;
  target_ = target;
  hidden_ =
      target.parent_path() / text(".ndops-", getpid(), "-", reinterpret_cast<uintptr_t>(this));
  older_ = newest_;
  newest_ = this;
  fd_ = open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (fd_ < 0) {
    newest_ = older_;
    fail();
  }
  if (exists) fchmod(fd_, old.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (fd_ >= 0) ::close(fd_);
  if (hidden_.empty()) return;
  unlink(hidden_.c_str());
  newest_ = older_;
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputFile::close() {
  if (fd_ >= 0 && ::close(std::exchange(fd_, -1)) != 0) fail();
}

void OutputFile::commit() {
  close();
  if (!hidden_.empty() && rename(hidden_.c_str(), target_.c_str()) != 0) fail();
}

void OutputFile::fail() const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + path_);
}

void OutputFile::onInterrupt(int signal) {
  for (const OutputFile* file = newest_; file != nullptr; file = file->older_) {
    unlink(file->hidden_.c_str());
  }
  std::string_view message = "\nndops: interrupted\n";
  if (isatty(STDERR_FILENO) == 0) message.remove_prefix(1);  // there is no progress bar to leave
  if (signal != SIGPIPE) std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void OutputFile::handleInterrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, onInterrupt) == SIG_IGN)
      std::signal(signal, SIG_IGN);  // as under nohup
  }
  std::signal(SIGPIPE, onInterrupt);
  std::signal(SIGXFSZ, SIG_IGN);  // the write fails instead
}

}  // namespace nd4j::cli
