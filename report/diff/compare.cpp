// The headers of both sides are read and matched first, and then the pairs by all threads together.
#include "checkpoint/checkpoint.h"
#include "checkpoint/local_storage.h"
#include "report/band_queue.h"
#include "report/diff/differences.h"
#include "report/diff/matching.h"
#include "report/diff/pair_bands.h"
#include "report/selection.h"

namespace nd4j::report {

using namespace checkpoint;

namespace {

// Empty if the two can be compared.
std::string whyUnmatched(const Entry& before, const Entry& after) {
  if (!after) return "only in A";
  if (!before) return kOnlyAfter;
  if (before.skipped) return text("skipped in A: ", before.skipped->reason);
  if (after.skipped) return text("skipped in B: ", after.skipped->reason);
  if (before.tensor->shape == after.tensor->shape) return {};
  return text("its shape is ", before.tensor->shape, " in A but ", after.tensor->shape, " in B");
}

class Comparison {
 public:
  Comparison(const Settings& settings, const Report::Progress& progress)
      : selection_(settings), meter_(progress) {
    result_.settings = settings;
    meter_.advance(0);
  }

  Differences run(Side before, Side after) {
    sides_ = {read(std::move(before)), read(std::move(after))};
    std::vector<Skipped> aside;
    for (Contents& side : sides_) {
      std::vector<Skipped> entries = selection_.setAside(side);
      moveAll(entries, aside);
    }
    result_.attempt([&] { choosePairs(); });
    for (Contents& side : sides_) {
      selection_.apply(side.skipped);
      result_.append(std::move(static_cast<Remarks&>(side)));
    }
    moveAll(aside, result_.skipped);

    keep(countPairs());
    meter_.finish();
    // Where nothing is selected, that is said instead.
    if (!result_.rows.empty() || !result_.unmatched.empty()) {
      for (std::string& notice : selection_.notices()) result_.notices.push_back(notice);
    }
    conclude(result_);
    return std::move(result_);
  }

 private:
  Contents read(Side side) {
    const auto* path = std::get_if<std::string>(&side);
    result_.paths.push_back(path != nullptr ? *path : "");
    return path != nullptr ? readAll(storage_, *path) : std::get<Contents>(std::move(side));
  }

  void choosePairs() {
    // What a side lacks because it could not be read is not "only" on the other.
    const bool isWhole = sides_[0].refusals.empty() && sides_[1].refusals.empty();
    const Matches matches = match(sides_, result_.paths, result_.settings.dropPrefixes);
    for (const auto& [name, entries] : matches.all) {
      std::vector<const Tensor*> tensors;
      for (const Entry& entry : entries) {
        if (entry.tensor != nullptr) tensors.push_back(entry.tensor);
        if (entry.skipped != nullptr) entry.skipped->aliases.push_back(name);
      }
      if (tensors.empty() || !selection_.takes(name, tensors, result_.skipped)) continue;
      std::string reason = whyUnmatched(entries[0], entries[1]);
      if (reason.empty()) {
        pairs_.push_back({name, {tensors[0], tensors[1]}});
      } else if (isWhole || (entries[0] && entries[1])) {
        result_.unmatched.push_back({name, std::move(reason)});
      }
    }
    if (!result_.unmatched.empty() && !matches.advice.empty()) {
      result_.notices.push_back(matches.advice);
    }
  }

  std::vector<PairRow> countPairs() {
    double decodedBytes = 0;
    uint64_t storedBytes = 0;
    size_t maps = 0;
    for (const Pair& pair : pairs_) {
      for (const Tensor* tensor : pair.tensors) {
        decodedBytes += static_cast<double>(tensor->elements() * sizeOf(tensor->type));
        storedBytes += tensor->bytes() / sizeOf(tensor->type) / 8 * tensor->bits();
        maps += tensor->rank() >= 2;
      }
    }
    meter_.expect(storedBytes);
    const auto gridSide = static_cast<int64_t>(result_.settings.page ? heatMapSide(maps) : 0);
    const auto open = [&](size_t k) {
      return PairBands(pairs_[k], result_.settings.threshold, gridSide);
    };
    return BandQueue<PairBands>(pairs_.size(), open, result_)
        .run(meter_, decodedBytes, storedBytes);
  }

  void keep(std::vector<PairRow> rows) {
    std::set<std::string> refused;
    for (const Contents& side : sides_) {
      if (!settle(*storage_, side.files, result_, refused)) rows.clear();
    }
    std::erase_if(rows, [&](const PairRow& row) {
      if (refused.contains(row.files[0]) || refused.contains(row.files[1])) return true;
      if (row.whyNotCompared.empty()) return false;
      result_.skipped.push_back({row.files[0], row.name, row.whyNotCompared, Role::kWeight});
      return true;
    });
    for (const PairRow& row : rows) {
      add(result_.total, row);
      if (row.role == Role::kWeight) add(result_.weights, row);
    }
    result_.rows = std::move(rows);
  }

  Differences result_;
  Selection selection_;
  Meter meter_;
  std::shared_ptr<Storage> storage_ = localStorage([this] { meter_.advance(0); });
  std::array<Contents, 2> sides_;
  std::vector<Pair> pairs_;
};

}  // namespace

Differences compare(Side before, Side after, const Settings& settings,
                    const Report::Progress& progress) {
  return Comparison(settings, progress).run(std::move(before), std::move(after));
}

ByLayer<DiffRow> layersOf(const Differences& differences) {
  ByLayer<DiffRow> layers;
  for (const PairRow& row : differences.rows) add(layers[layerOf(row.name)], row);
  return layers;
}

}  // namespace nd4j::report
