// A whole report. It is made, checked and written here; the callers only show it.
#pragma once

#include "checkpoint/checkpoint.h"
#include "report/row.h"
#include "report/settings.h"

namespace nd4j::report {

/// The command's exit statuses. A greater one outranks a lesser.
enum Outcome : uint8_t { kPassed, kGateFailed, kError };

/// The rows of one checkpoint.
struct Section {
  std::string path;
  size_t begin = 0;
  size_t end = 0;
  Totals totals{};
};

struct GateFailure {
  const char* gate;
  std::string file;  ///< Empty if it is about the total.
  std::optional<std::string> name;
  std::string reason;
};

struct Findings : checkpoint::Remarks {
  Settings settings;
  std::vector<std::string> paths;
  std::vector<Row> rows;
  std::vector<Section> sections;
  Totals totals;

  Outcome outcome = kPassed;
  std::vector<GateFailure> failures;
  std::vector<std::string> messages;  ///< The notices and refusals, and why a gate fails.
};

/// Reads every file once, on as many threads as ndops_threads allows.
Findings measure(const std::vector<std::string>& paths, const Settings& settings,
                 const Report::Progress& progress);
/// `arrays` are what readArrays gives.
Findings measure(checkpoint::Contents arrays, const Settings& settings,
                 const Report::Progress& progress);

/// Ends the work on one checkpoint. Of a file that turned out to be unreadable, nothing is left but
/// one refusal. If any file has changed, the figures are true of no one version, and all go.
void settle(checkpoint::Storage& storage, const std::vector<checkpoint::File>& files,
            std::vector<Row>& rows, checkpoint::Remarks& remarks);

/// Fills in the outcome, the failures and the messages.
void conclude(Findings& findings);

/// "name in file", or whichever of the two there is.
std::string placeOf(const std::string& file, const std::string& name);

/// Rows under one title: a checkpoint, or the npy files of a folder.
struct Heading {
  std::string title;
  std::span<const Row> rows;
};

std::vector<Heading> headingsOf(const Findings& findings);

/// Text goes to it in pieces.
using Writer = std::function<void(std::string_view)>;

void writeJson(const Findings& findings, const Writer& write);

/// It has heat maps if Settings::page was set.
void writePage(const Findings& findings, const Writer& write);

}  // namespace nd4j::report
