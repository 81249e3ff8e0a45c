#include "report/settings.h"

#include <algorithm>

#include "core/text.h"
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

template <std::vector<std::string> Settings::* Globs>
bool takeGlob(Settings& settings, const std::string& word) {
  (settings.*Globs).push_back(word);
  return true;
}

template <std::optional<double> Settings::* Share>
bool takeShare(Settings& settings, const std::string& word) {
  settings.*Share = parseNumber<double>(word);
  return settings.*Share >= 0 && settings.*Share <= 1;
}

bool takeThreshold(Settings& settings, const std::string& word) {
  settings.threshold = parseNumber<double>(word).value_or(-1);
  return settings.threshold >= 0;
}

bool takePattern(Settings& settings, const std::string& word) {
  const size_t colon = word.find(':');
  settings.n = parseNumber<int>(word.substr(0, colon)).value_or(-1);
  settings.m = parseNumber<int>(word.substr(colon + 1)).value_or(0);
  return colon != std::string::npos && settings.n >= 0 && settings.n <= settings.m &&
         settings.m >= 1 && settings.m <= 64;
}

bool takeAxis(Settings& settings, const std::string& word) {
  settings.nmAxis = word == "flat" ? kFlat : parseNumber<int>(word);
  return word == "flat" || (settings.nmAxis >= -kMaxRank && settings.nmAxis < kMaxRank);
}

constexpr Flag kFlags[] = {
    {"--threshold", "T", "Count |x| <= T as zero", "a number that is 0 or more", takeThreshold},
    {"--weights", nullptr, "Only weights: no embeddings, biases or norms", nullptr,
     takeSwitch<&Settings::weights>},
    {"--all", nullptr, "Also what a PyTorch checkpoint holds beside the model", nullptr,
     takeSwitch<&Settings::all>},
    {"--include", "GLOB", "Only these tensors; repeatable", nullptr, takeGlob<&Settings::include>},
    {"--exclude", "GLOB", "Not these tensors; repeatable", nullptr, takeGlob<&Settings::exclude>},
    {"--nm", "N:M", "At most N nonzeros in each M (default 2:4)",
     "N:M with 0 <= N <= M and 1 <= M <= 64", takePattern},
    {"--nm-axis", "A", "The axis of the groups, or flat (default: the inputs')",
     "an axis from -64 to 63, or flat", takeAxis},
    {"--min-sparsity", "F", "Fail unless the total share of zeros is at least F",
     "a share from 0 to 1", takeShare<&Settings::minSparsity>},
    {"--max-sparsity", "F", "Fail unless it is at most F", "a share from 0 to 1",
     takeShare<&Settings::maxSparsity>},
    {"--each", nullptr, "Hold each tensor to those two bounds, not their total", nullptr,
     takeSwitch<&Settings::each>},
    {"--require-nm", nullptr, "Fail unless every matrix is N:M sparse", nullptr,
     takeSwitch<&Settings::requireNm>},
    {"--page", nullptr, nullptr, nullptr, takeSwitch<&Settings::page>},
    {"--keep-going", nullptr, nullptr, nullptr, takeSwitch<&Settings::keepGoing>},
};

}  // namespace

void Settings::check() const {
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

Settings settingsOf(const std::vector<std::string>& words) {
  Settings settings;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    const Flag* flag = std::ranges::find(kFlags, name, &Flag::name);
    if (flag == std::end(kFlags)) refuseFlags("a report has no flag '", name, "'");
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
  settings.check();
  return settings;
}

}  // namespace nd4j::report
