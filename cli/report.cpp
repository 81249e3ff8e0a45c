#include "cli/report.h"

#include <unistd.h>

#include <cstdlib>

#include "cli/output_file.h"
#include "cli/progress.h"
#include "cli/table.h"
#include "cli/targets.h"
#include "cli/terminal.h"

namespace nd4j::cli {
namespace {

report::Findings measureWithBar(const ReportOptions& options) {
  ProgressBar bar;
  return measure(options.paths, options.settings, [&](uint64_t done, uint64_t total) {
    bar.show(done, total);
    return true;
  });
}

}  // namespace

int runReport(ReportOptions options) {
  options.settings.check();
  options.settings.page = options.html.has_value();
  options.settings.keepGoing = true;
  // A page that cannot be written is found out ahead of the long work.
  std::optional<OutputFile> page;
  if (options.html) {
    checkPageTarget(*options.html);
    page.emplace(*options.html);
  }

  const report::Findings findings = measureWithBar(options);
  const bool isBlank = findings.rows.empty() && findings.skipped.empty() &&
                       (options.settings.isFiltered() || !findings.refusals.empty());

  // The page goes first, as a closed pipe ends the process.
  if (page && !isBlank) {
    writePage(findings, [&](std::string_view piece) { page->write(piece); });
    page->commit();
  }
  if (options.json) {
    writeJson(findings, print);
  } else if (!isBlank) {
    const char* noColour = std::getenv("NO_COLOR");
    writeTable(findings, columnsOf(STDOUT_FILENO),
               isTerminal(STDOUT_FILENO) && (noColour == nullptr || *noColour == '\0'), print);
  }
  for (const std::string& message : findings.messages) say(message);
  return findings.outcome;
}

}  // namespace nd4j::cli
