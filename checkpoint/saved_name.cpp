#include "checkpoint/saved_name.h"

#include <algorithm>
#include <charconv>

#include "checkpoint/shards.h"

namespace nd4j::checkpoint {
namespace {

constexpr std::string_view kPrecisions[] = {".fp32", ".bf16", ".fp16", ".fp8"};

// -1 unless all of it is a number.
int numberOf(std::string_view digits) {
  int number = -1;
  const char* const end = digits.data() + digits.size();
  return std::from_chars(digits.begin(), end, number).ptr == end ? number : -1;
}

}  // namespace

SavedName::SavedName(std::string name) : file(std::move(name)), isIndex(isShardIndex(file)) {
  if (file.starts_with('.')) return;  // macOS leaves ._NAME beside every file
  const size_t index = isIndex ? file.rfind(".index.") : file.size();
  const size_t dot = std::min(file.rfind('.', index - 1), index);
  model = file.substr(0, dot);
  ending = file.substr(dot, index - dot);
  if (isIndex) {
    const size_t start = index + std::string_view(".index").size();
    const std::string own = file.substr(start, file.rfind('.') - start);
    const auto place = std::ranges::find(kPrecisions, own) - std::begin(kPrecisions);
    variant = own.empty() ? 0 : static_cast<int>(place) + 1;  // any other comes last
  }
  takePrecision();
  if (!isIndex) takeShard();
  takePrecision();
}

std::string SavedName::shardName(int number) const {
  const size_t of = file.rfind("-of-");
  const size_t start = file.rfind('-', of - 1) + 1;
  std::string digits = toText(number);
  digits.insert(0, std::max(of - start, digits.size()) - digits.size(), '0');
  return std::string(file).replace(start, of - start, digits);
}

void SavedName::takePrecision() {
  for (int k = 0; k < std::ssize(kPrecisions) && variant == 0; ++k) {
    if (!model.ends_with(kPrecisions[k])) continue;
    model.resize(model.size() - kPrecisions[k].size());
    variant = k + 1;
  }
}

void SavedName::takeShard() {
  const size_t of = model.rfind("-of-");
  const size_t dash = of == std::string::npos || of == 0 ? of : model.rfind('-', of - 1);
  if (dash == of || dash == std::string::npos) return;
  const int own = numberOf(std::string_view(model).substr(dash + 1, of - dash - 1));
  const int all = numberOf(std::string_view(model).substr(of + 4));
  if (own < 0 || all <= 0 || own > all) return;
  shard = own;
  shards = all;
  model.resize(dash);
}

}  // namespace nd4j::checkpoint
