#include "report/settings.h"

#include <algorithm>

#include "core/text.h"
#include "report/figures.h"
#include "report/number.h"

namespace nd4j::report {
namespace {

static_assert(kFlat == kMaxRank);

template <class... Pieces>
[[noreturn]] void refuseFlags(const Pieces&... pieces) {
  throw Error(NDOPS_BAD_ARGUMENTS, text(pieces...));
}

template <bool Settings::* Switch>
bool takeSwitch(Settings& settings, const std::string& /*word*/) {
  return settings.*Switch = true;
}

template <std::vector<std::string> Settings::* Texts>
bool takeText(Settings& settings, const std::string& word) {
  (settings.*Texts).push_back(word);
  return true;
}

template <std::optional<double> Settings::* Share>
bool takeShare(Settings& settings, const std::string& word) {
  const double share = parseNumber<double>(word).value_or(-1);
  settings.*Share = intendedShare(share);
  return share >= 0 && share <= 1;
}

bool takeThreshold(Settings& settings, const std::string& word) {
  settings.threshold = parseNumber<double>(word).value_or(-1);
  return settings.threshold >= 0;
}

bool takePattern(Settings& settings, const std::string& word) {
  const size_t colon = word.find(':');
  settings.isPatternGiven = true;
  settings.n = parseNumber<int>(word.substr(0, colon)).value_or(-1);
  settings.m = parseNumber<int>(word.substr(colon + 1)).value_or(0);
  return colon != std::string::npos && settings.n >= 0 && settings.n <= settings.m &&
         settings.m >= 1 && settings.m <= 64;
}

bool takeAxis(Settings& settings, const std::string& word) {
  settings.nmAxis = word == "flat" ? kFlat : parseNumber<int>(word);
  return word == "flat" || (settings.nmAxis >= -kMaxRank && settings.nmAxis < kMaxRank);
}

template <Commands Command>
bool takeRowKind(Settings& settings, const std::string& word) {
  if (word == "tensor") settings.by = RowKind::kTensor;
  if (word == "layer") settings.by = RowKind::kLayer;
  if (word == "checkpoint") settings.by = RowKind::kCheckpoint;
  return word == "tensor" || word == "layer" || (word == "checkpoint" && Command == kReport);
}

bool takeScope(Settings& settings, const std::string& word) {
  if (word == "global") settings.scope = Scope::kGlobal;
  if (word == "tensor") settings.scope = Scope::kTensor;
  if (word == "row") settings.scope = Scope::kRow;
  return word == "global" || word == "tensor" || word == "row";
}

constexpr const char* kShareRule = "a share from 0 to 1";
constexpr const char* kPatternRule = "N:M with 0 <= N <= M and 1 <= M <= 64";
constexpr const char* kAxisRule = "an axis from -64 to 63, or flat";

constexpr Flag kFlags[] = {
    {kPrune, "--sparsity", "S", "Make this share of the weights zero", kShareRule,
     takeShare<&Settings::sparsity>},
    {kPrune, "--scope", "SCOPE", "What the share is of: tensor (the default), row or global",
     "tensor, row or global", takeScope},
    {kPrune, "--nm", "N:M", "Instead of a share, keep the N largest of each M", kPatternRule,
     takePattern},
    {kPrune, "--axis", "A", "The axis of the groups or rows, or flat (default: the inputs')",
     kAxisRule, takeAxis},
    {kPrune, "--nm-axis", "A", "The same as --axis", kAxisRule, takeAxis},
    {kPrune, "--include", "GLOB", "Only these tensors, whatever their role; repeatable", nullptr,
     takeText<&Settings::include>},
    {kPrune, "--weights", nullptr, "Only the weights among those", nullptr,
     takeSwitch<&Settings::weights>},
    {kReport, "--by", "ROW", "A row for each tensor (the default), layer or checkpoint",
     "tensor, layer or checkpoint", takeRowKind<kReport>},
    {kDiff, "--by", "ROW", "A row for each tensor (the default) or layer", "tensor or layer",
     takeRowKind<kDiff>},
    {kReportAndDiff, "--threshold", "T", "Count |x| <= T as zero", "a number that is 0 or more",
     takeThreshold},
    {kReportAndDiff, "--weights", nullptr, "Only weights: no embeddings, biases or norms", nullptr,
     takeSwitch<&Settings::weights>},
    {kReportAndDiff, "--all", nullptr, "Also what a PyTorch checkpoint holds beside the model",
     nullptr, takeSwitch<&Settings::all>},
    {kReportAndDiff, "--include", "GLOB", "Only these tensors; repeatable", nullptr,
     takeText<&Settings::include>},
    {kEveryCommand, "--exclude", "GLOB", "Not these tensors; repeatable", nullptr,
     takeText<&Settings::exclude>},
    {kReport, "--nm", "N:M", "At most N nonzeros in each M (default 2:4)", kPatternRule,
     takePattern},
    {kReport, "--nm-axis", "A", "The axis of the groups, or flat (default: the inputs')", kAxisRule,
     takeAxis},
    {kReport, "--min-sparsity", "F", "Fail unless the total share of zeros is at least F",
     kShareRule, takeShare<&Settings::minSparsity>},
    {kReport, "--max-sparsity", "F", "Fail unless it is at most F", kShareRule,
     takeShare<&Settings::maxSparsity>},
    {kReport, "--each", nullptr, "Hold each tensor to those two bounds, not their total", nullptr,
     takeSwitch<&Settings::each>},
    {kReport, "--require-nm", nullptr, "Fail unless every matrix is N:M sparse", nullptr,
     takeSwitch<&Settings::requireNm>},
    {kDiff, "--drop-prefix", "TEXT", "Also match names without this start; repeatable", nullptr,
     takeText<&Settings::dropPrefixes>},
    {kDiff, "--keeps-zeros", nullptr, "Fail unless every zero of A is a zero of B", nullptr,
     takeSwitch<&Settings::keepsZeros>},
    {kPrune, "--force", nullptr, "Replace OUT if it is an earlier result", nullptr,
     takeSwitch<&Settings::force>},
    {kReportAndDiff, "--page", nullptr, nullptr, nullptr, takeSwitch<&Settings::page>},
    {kReportAndDiff, "--keep-going", nullptr, nullptr, nullptr, takeSwitch<&Settings::keepGoing>},
};

}  // namespace

void Settings::check(Commands command) const {
  if (command == kPrune) {
    if (sparsity.has_value() == isPatternGiven) refuseFlags("give either --sparsity or --nm");
    if (scope && !sparsity) refuseFlags("--scope goes with --sparsity, not with --nm");
    if (nmAxis && sparsity && scope != Scope::kRow)
      refuseFlags("--axis goes with --nm or --scope row");
  }
  if (each && !minSparsity && !maxSparsity) {
    refuseFlags("--each needs --min-sparsity or --max-sparsity");
  }
  if (minSparsity > maxSparsity.value_or(1)) {
    refuseFlags("--min-sparsity is above --max-sparsity, so nothing could pass");
  }
}

std::string axisFlag(int axis) { return text("--nm-axis ", axis == kFlat ? "flat" : toText(axis)); }

void Flag::set(Settings& settings, const std::string& word) const {
  if (!take(settings, word)) refuseFlags(name, " takes ", rule, ", not '", word, "'");
}

std::span<const Flag> flags() { return kFlags; }

Settings settingsOf(const std::vector<std::string>& words, Commands command) {
  Settings settings;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    const Flag* flag = std::ranges::find_if(kFlags, [&](const Flag& each) {
      return each.name == name && (each.commands & command) != 0;
    });
    if (flag == std::end(kFlags)) {
      refuseFlags(command == kDiff    ? "a diff"
                  : command == kPrune ? "pruning"
                                      : "a report",
                  " has no flag '", name, "'");
    }
    if (flag->value == nullptr) {
      if (equals != std::string::npos) refuseFlags(name, " takes no value");
      flag->set(settings, {});
    } else if (equals != std::string::npos) {
      flag->set(settings, word->substr(equals + 1));
    } else {
      if (++word == words.end()) refuseFlags(name, " needs a value");
      flag->set(settings, *word);
    }
  }
  settings.check(command);
  return settings;
}

}  // namespace nd4j::report
