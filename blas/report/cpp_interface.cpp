// <ndops/report.h>. A Refusal becomes an Error here.
#include <ndops/report.h>

#include "checkpoint/catalog.h"
#include "report/findings.h"

namespace nd4j {
namespace {

template <class Work>
auto withErrors(const Work& work) {
  try {
    return work();
  } catch (const checkpoint::Refusal& refusal) {
    throw Error(NDOPS_BAD_FILE, refusal.message);
  }
}

std::string written(void (*write)(const report::Findings&, const report::Writer&),
                    const report::Findings& findings) {
  std::string all;
  write(findings, [&](std::string_view piece) { all += piece; });
  return all;
}

}  // namespace

struct [[gnu::visibility("hidden")]] Checkpoint::State {
  checkpoint::Catalog catalog;
  std::vector<std::string> names{};
};

Checkpoint::Checkpoint(const std::string& path) {
  State state{withErrors([&] { return checkpoint::Catalog(path); })};
  for (const auto& tensor : state.catalog.tensors()) state.names.push_back(tensor.name);
  state_ = std::make_shared<const State>(std::move(state));
}

const std::vector<std::string>& Checkpoint::names() const { return state_->names; }

Shape Checkpoint::shapeOf(const std::string& name) const {
  return withErrors([&] {
    const checkpoint::Tensor& tensor = state_->catalog.find(name);
    return Shape{tensor.type, tensor.shape};
  });
}

NDArray Checkpoint::load(const std::string& name) const {
  return withErrors([&] { return checkpoint::Catalog::load(state_->catalog.find(name)); });
}

struct [[gnu::visibility("hidden")]] Report::State {
  report::Findings findings;
};

Report Report::ofPaths(const std::vector<std::string>& paths, const Flags& flags,
                       const Progress& progress) {
  return Report(
      std::make_shared<const State>(State{measure(paths, report::settingsOf(flags), progress)}));
}

Report Report::ofArrays(const std::vector<std::pair<std::string, NDArray>>& arrays,
                        const Flags& flags, const Progress& progress) {
  return Report(std::make_shared<const State>(
      State{measure(checkpoint::readArrays(arrays), report::settingsOf(flags), progress)}));
}

size_t Report::size() const { return state_->findings.rows.size(); }

const ReportRow& Report::at(size_t index) const {
  if (index >= size()) {
    throw Error(NDOPS_BAD_PARAMS,
                text("index ", index, " is outside a report of ", counted(size(), "row")));
  }
  return state_->findings.rows[index];
}

double Report::zeroFraction() const {
  const report::Sums& all = state_->findings.totals.all;
  return report::shareOf(all.zeros, all.elements);
}

bool Report::passed() const { return state_->findings.outcome == report::kPassed; }

const std::vector<std::string>& Report::messages() const { return state_->findings.messages; }

std::string Report::json() const { return written(report::writeJson, state_->findings); }

std::string Report::html() const {
  return state_->findings.settings.page ? written(report::writePage, state_->findings) : "";
}

}  // namespace nd4j
