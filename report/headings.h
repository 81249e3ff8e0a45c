// How a report's rows are grouped for people: by checkpoint, into runs, and by layer.
#pragma once

#include "report/findings.h"
#include "report/layers.h"

namespace nd4j::report {

/// Rows under one title: a checkpoint, or the npy files of a folder.
struct Heading {
  std::string title;
  std::span<const Row> rows;
  Totals totals{};
  std::string label{};  ///< The part of the title that tells it from the others.
  /// Checkpoints that mostly hold the same names are the steps of one run. This is the
  /// index of the first step, which may be its own.
  size_t run = 0;
};

std::vector<Heading> headingsOf(const Findings& findings);

/// Whether any run has several steps, so that the sum of all headings is true of no one model.
bool hasRun(const std::vector<Heading>& headings);

/// The totals of each of the heading's layers.
ByLayer<Totals> layersOf(const Heading& heading);

}  // namespace nd4j::report
