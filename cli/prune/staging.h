// Writing a file, or a folder of files, so that it appears whole or not at all.
#pragma once

#include <filesystem>
#include <string_view>

#include "cli/prune/plan.h"

namespace nd4j::cli {

/// Everything is written in a hidden folder beside the target, and commit() moves it into place. An
/// interrupt waits for the next poll(), and ends the process once the hidden folder is gone.
/// Failures to write throw std::system_error. The plan must outlive this object.
class Staging {
 public:
  /// Refuses a target that checkDestination does.
  Staging(const Plan& plan, std::string target, bool force);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Throws if the process has been interrupted.
  static void poll();

  /// Creates the file, even with no bytes.
  void write(Target place, std::string_view bytes);

  void commit();

 private:
  /// While there is one, SIGINT, SIGTERM and SIGHUP are only noted.
  class DeferredInterrupts {
   public:
    DeferredInterrupts();
    DeferredInterrupts(const DeferredInterrupts&) = delete;
    DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
    ~DeferredInterrupts();

   private:
    void (*handlers_[3])(int);
  };

  std::filesystem::path pathOf(size_t file) const;
  void makeFolder(const std::filesystem::path& folder) const;
  void addLinksAndFolders() const;
  void flush() const;
  void close();
  void check(bool succeeded) const;

  const Plan& plan_;
  std::string named_;
  bool force_;
  std::filesystem::path target_;
  DeferredInterrupts interrupts_;
  std::filesystem::path hidden_;
  int fd_ = -1;
  size_t openFile_ = 0;
};

}  // namespace nd4j::cli
