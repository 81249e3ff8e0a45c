#pragma once

#include <sys/wait.h>
#include <unistd.h>

namespace nd4j::testing {

/// The status that `work` returns in a forked child, or -1 if it crashes or hangs.
template <class Work>
int inChild(const Work& work) noexcept {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(work());
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace nd4j::testing
