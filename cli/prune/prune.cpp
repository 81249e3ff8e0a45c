// Tensors are pruned as they are copied, in the report's order, so that the ties that one leaves
// are carried to the next. A threshold is found first, by reading the tensors that share it about
// twice.
#include "cli/prune/prune.h"

#include <atomic>
#include <set>
#include <thread>

#include "checkpoint/local_storage.h"
#include "checkpoint/out_of_memory.h"
#include "cli/progress.h"
#include "cli/prune/destination.h"
#include "cli/prune/lines.h"
#include "cli/prune/pieces.h"
#include "cli/prune/staging.h"
#include "cli/terminal.h"
#include "loops/cpu/cut.h"
#include "loops/layout.h"
#include "report/figures.h"
#include "report/threads.h"

namespace nd4j::cli {
namespace {

using namespace checkpoint;

struct Counts {
  int64_t elements = 0;
  int64_t zerosBefore = 0;
  int64_t zerosAfter = 0;
};

struct Outcome {
  std::vector<Counts> counts;  ///< For each pruned tensor.
  std::set<Magnitude> thresholds;
};

int64_t zerosIn(const NDArray& piece) {
  return piece.reduceNumber(reduce::CountZero).e<int64_t>(0);
}

class Rewriter {
 public:
  Rewriter(const Plan& plan, const PruneOptions& options)
      : plan_(plan), options_(options), staging_(plan, options.output, options.force) {
    const int reads = options.sharesThreshold() && options.sparsity > 0 ? 1 + kUsualRounds : 1;
    for (const PlannedTensor& each : plan.pruned) totalBytes_ += reads * denseBytes(each.tensor);
    for (const PlannedTensor& each : plan.converted) totalBytes_ += denseBytes(each.tensor);
    for (const PlannedFile& file : plan.files) {
      if (file.original) totalBytes_ += file.original->size;
      for (const auto& [begin, end] : file.replaced) totalBytes_ -= end - begin;
    }
  }

  Outcome run(Storage& storage) {
    if (options_.scope == Scope::kGlobal) {
      pruneTogether(plan_.pruned);
    } else {
      for (const PlannedTensor& each : plan_.pruned) pruneAlone(each);
    }
    for (const PlannedTensor& each : plan_.converted) {
      forEachPiece(each.tensor, {},
                   [&](const Box& box, NDArray& piece) { write(each, box, piece); });
    }
    for (size_t file = 0; file < plan_.files.size(); ++file) writeTheRest(file);
    for (const File& input : plan_.inputs) requireUnchanged(storage, input);
    staging_.commit();
    return std::move(outcome_);
  }

 private:
  static constexpr int kUsualRounds = 2;

  void pruneAlone(const PlannedTensor& planned) {
    if (options_.scope == Scope::kTensor) return pruneTogether({&planned, 1});
    const Lines lines = Lines::of(planned.tensor, options_);
    rewrite(planned, lines.units, [&](const NDArray& piece) { lines.prune(piece); });
  }

  void pruneTogether(std::span<const PlannedTensor> tensors) {
    cpu::Population population;
    for (const PlannedTensor& each : tensors)
      population.add(each.tensor.type, each.tensor.elements());
    const int64_t k = options_.countOf(population.length);
    std::optional<cpu::Cut> cut;
    if (k > 0) cut = findThreshold(tensors, population, k);
    int64_t ties = cut ? cut->tiesAmong(k) : 0;
    for (const PlannedTensor& each : tensors) {
      rewrite(each, {}, [&](const NDArray& piece) {
        if (cut) ties = cpu::pruneUpTo(piece, cut->magnitude, ties);
      });
    }
  }

  cpu::Cut findThreshold(std::span<const PlannedTensor> tensors, const cpu::Population& population,
                         int64_t k) {
    std::vector<const Tensor*> ranked;
    for (const PlannedTensor& each : tensors) ranked.push_back(&each.tensor);
    int rounds = 0;
    const cpu::Cut cut = cpu::findCut(population, k, [&](const cpu::ElementReader& read) {
      if (++rounds > kUsualRounds) totalBytes_ += population.bytes;
      const auto visit = [&](const NDArray& slab) {
        read(std::array{&slab});
        advance(slab.lengthOf() * slab.sizeOfT());
      };
      forEachSlab(ranked, visit, [&] { advance(0); });
    });
    if (rounds < kUsualRounds) advance(population.bytes);
    outcome_.thresholds.insert(cut.magnitude);
    return cut;
  }

  void rewrite(const PlannedTensor& planned, const Dims& units,
               const std::function<void(const NDArray&)>& prune) {
    Counts& counts = outcome_.counts.emplace_back(Counts{planned.tensor.elements()});
    forEachPiece(planned.tensor, units, [&](const Box& box, NDArray& piece) {
      counts.zerosBefore += zerosIn(piece);
      prune(piece);
      counts.zerosAfter += zerosIn(piece);
      write(planned, box, piece);
    });
  }

  // A box is written in runs: its whole inner axes, with its part of one more.
  void write(const PlannedTensor& planned, const Box& box, const NDArray& piece) {
    const Lengths& shape = planned.tensor.shape;
    const Lengths strides = rowMajorStrides(shape);
    const auto width = static_cast<int64_t>(piece.sizeOfT());
    int64_t first = 0;
    Layout<1> runs;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      first += box.corner[axis] * strides[axis] * width;
      runs.push_back({box.lengths[axis], {strides[axis] * width}});
    }
    mergeAxes(runs);
    int64_t runBytes = width;
    if (!runs.empty() && runs.back().strides[0] == width) {
      runBytes *= runs.back().length;
      runs.pop_back();
    }
    for (const Target& place : planned.places) {
      for (int64_t run = 0, count = lengthOf(runs); run < count; ++run) {
        staging_.write({place.file, place.offset + first + offsetsAt(runs, run)[0]},
                       {static_cast<const char*>(piece.buffer()) + run * runBytes,
                        static_cast<size_t>(runBytes)});
      }
    }
    advance(piece.lengthOf() * width);
  }

  void writeTheRest(size_t index) {
    const PlannedFile& file = plan_.files[index];
    if (file.sameAs) return;
    staging_.write({index, 0}, file.head);
    if (!file.original) return;
    const Reader read = file.original->open();
    std::string buffer(std::min<uint64_t>(kSlabBytes, file.original->size), '\0');
    uint64_t at = 0;
    const auto copyUpTo = [&](uint64_t end) {
      while (at < end) {
        const size_t bytes = std::min(buffer.size(), end - at);
        read(at, buffer.data(), bytes);
        staging_.write({index, std::exchange(at, at + bytes)}, {buffer.data(), bytes});
        advance(bytes);
      }
    };
    for (const auto& [begin, end] : file.replaced) {
      copyUpTo(begin);
      at = end;
    }
    copyUpTo(file.original->size);
  }

  // Any thread may call it.
  void advance(uint64_t bytes) {
    Staging::poll();
    doneBytes_ += bytes;
    if (std::this_thread::get_id() == caller_) bar_.show(doneBytes_, totalBytes_);
  }

  const Plan& plan_;
  const PruneOptions& options_;
  Staging staging_;
  ProgressBar bar_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<uint64_t> doneBytes_ = 0;
  uint64_t totalBytes_ = 0;
  Outcome outcome_;
};

Counts sumOf(std::span<const Counts> all) {
  Counts sum;
  for (const Counts& each : all) {
    sum = {sum.elements + each.elements, sum.zerosBefore + each.zerosBefore,
           sum.zerosAfter + each.zerosAfter};
  }
  return sum;
}

std::string sharesOf(const Counts& counts) {
  return text(report::percent(counts.zerosBefore, counts.elements), " before, ",
              report::percent(counts.zerosAfter, counts.elements), " after");
}

void printOutcome(const Plan& plan, const Outcome& outcome, const std::string& target) {
  const Counts all = sumOf(outcome.counts);
  print(text("pruned     ", report::plural(std::ssize(plan.pruned), "tensor"), " of ",
             report::plural(all.elements, "element"), ", into ", printable(target), "\n"));
  if (const auto& found = outcome.thresholds; !found.empty()) {
    print(text("threshold  ", valueOf(*found.begin()),
               found.size() > 1 ? text(" to ", valueOf(*found.rbegin()), ", by tensor") : "",
               "\n"));
  }
  print(text("zeros      ", sharesOf(all), "\n"));
  if (plan.checkpoints.size() == 1) return;
  for (size_t begin = 0; const auto& [path, end] : plan.checkpoints) {
    const Counts own =
        sumOf(std::span(outcome.counts).first(end).subspan(std::exchange(begin, end)));
    print(text("           ", sharesOf(own), " in ", printable(path), "\n"));
  }
}

}  // namespace

void runPrune(const PruneOptions& options) try {
  const std::shared_ptr<Storage> storage = localStorage(report::mostThreads());
  const Plan plan = planPruning(storage, options);
  checkDestination(plan, options.output, options.force);
  for (const std::string& notice : plan.notices) say(notice);
  if (plan.checkpoints.size() > 1 && options.scope == Scope::kGlobal) {
    say(text("the ", plan.checkpoints.size(),
             " checkpoints in the folder share one threshold; if they are separate models, prune "
             "them one at a time"));
  }
  const Outcome outcome = Rewriter(plan, options).run(*storage);
  printOutcome(plan, outcome, options.output);
} catch (...) {
  rethrowAt(options.input);
}

}  // namespace nd4j::cli
