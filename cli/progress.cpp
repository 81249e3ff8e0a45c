#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/terminal.h"
#include "core/text.h"

namespace nd4j::cli {

ProgressBar::ProgressBar() : isShown_(isTerminal(STDERR_FILENO)) {}

ProgressBar::~ProgressBar() {
  if (isDrawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(uint64_t doneBytes, uint64_t totalBytes) {
  const Clock::time_point now = Clock::now();
  if (!isShown_ || now < nextDraw_ || doneBytes == 0) return;
  nextDraw_ = now + std::chrono::milliseconds(100);
  isDrawn_ = true;

  const auto done = static_cast<double>(doneBytes);
  const auto total = static_cast<double>(totalBytes);
  const double spent = std::chrono::duration<double>(now - start_).count();
  const auto left = static_cast<int64_t>(std::min(spent * (total - done) / done, 1e6) + 1);
  std::string line = text(bar(done / total, 20), " ", inBytes(done), " of ", inBytes(total), ", ",
                          left / 60, ":", left % 60 / 10, left % 10, " left");
  if (const size_t columns = columnsOf(STDERR_FILENO); columns > 2) {
    line = shorten(line, columns - 1);
  }
  std::fputs(text("\r", line, "\x1b[K").c_str(), stderr);
}

}  // namespace nd4j::cli
