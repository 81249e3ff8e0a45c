// `ndops report`.
#pragma once

#include "report/settings.h"

namespace nd4j::cli {

struct ReportOptions {
  std::vector<std::string> paths;
  report::Settings settings;
  bool json = false;
  std::optional<std::string> html;
};

/// Returns the exit status.
int runReport(ReportOptions options);

}  // namespace nd4j::cli
