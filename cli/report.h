// `ndops report` and `ndops diff`.
#pragma once

#include "report/settings.h"

namespace nd4j::cli {

struct ReportOptions {
  std::vector<std::string> paths;
  report::Settings settings;
  bool json = false;
  std::optional<std::string> html;
};

/// These return the exit status. A diff has two paths.
int runReport(ReportOptions options);
int runDiff(ReportOptions options);

}  // namespace nd4j::cli
