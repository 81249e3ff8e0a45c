#include "report/counting.h"

#include <mutex>
#include <set>

#include "report/threads.h"

namespace nd4j::report {

using namespace checkpoint;

namespace {

// Threads take bands one after another, in the order of the file.
class Counting {
 public:
  Counting(Contents& contents, const Settings& settings, Grain grain, Meter& meter)
      : contents_(contents), settings_(settings), grain_(grain), meter_(meter) {}

  std::vector<Row> run(uint64_t fileBytes) {
    double bytes = 0;
    for (const Tensor& tensor : contents_.tensors) bytes += static_cast<double>(tensor.bytes());
    if (bytes == 0) meter_.advance(fileBytes);
    const Advance advance = [&](uint64_t some) {
      const double share = static_cast<double>(some) / std::max(bytes, 1.0);
      meter_.advance(static_cast<uint64_t>(share * static_cast<double>(fileBytes)));
    };

    runOnThreads(bytes, [&] { work(advance); }, [&] { meter_.stop(); }, [&] { advance(0); });
    // The row of a tensor that was refused has never been filled in.
    std::erase_if(rows_, [](const Row& row) { return row.dtype.empty(); });
    return std::move(rows_);
  }

 private:
  // A tensor that has bands still to be read.
  struct Open {
    size_t index;
    Bands bands;
    int64_t started = 0;
    Counts whole{};
  };

  void work(const Advance& advance) {
    const std::vector<Tensor>& tensors = contents_.tensors;
    while (true) {
      std::unique_lock lock(mutex_);
      if (!open_ || open_->started == open_->bands.size() ||
          refused_.contains(tensors[open_->index].file())) {
        while (next_ < tensors.size() && refused_.contains(tensors[next_].file())) ++next_;
        if (next_ == tensors.size()) return;
        open_ = std::make_shared<Open>(Open{next_, Bands(tensors[next_], settings_, grain_)});
        ++next_;
      }
      const std::shared_ptr<Open> open = open_;
      const int64_t band = open->started++;
      lock.unlock();
      countBand(*open, band, advance);
    }
  }

  void countBand(Open& open, int64_t band, const Advance& advance) try {
    Counts counts = open.bands.count(band, band + 1, advance);
    {
      const std::scoped_lock lock(mutex_);
      open.whole.merge(std::move(counts));
      if (open.whole.bands < open.bands.size()) return;
    }
    rows_[open.index] = open.bands.finish(std::move(open.whole), advance);
  } catch (const Refusal& refusal) {
    const std::scoped_lock lock(mutex_);
    if (refused_.insert(refusal.file).second) contents_.refusals.push_back(refusal);
  }

  Contents& contents_;
  const Settings& settings_;
  Grain grain_;
  Meter& meter_;
  std::vector<Row> rows_{contents_.tensors.size()};

  std::mutex mutex_;
  size_t next_ = 0;
  std::shared_ptr<Open> open_;
  std::set<std::string> refused_;
};

}  // namespace

void Meter::advance(uint64_t bytes) {
  if (progress_) {
    done_ += bytes;
    if (std::this_thread::get_id() == caller_ && !isStopped_ && Clock::now() >= nextCall_) {
      nextCall_ = Clock::now() + kProgressInterval;
      if (!progress_(std::min<uint64_t>(done_, total_), total_)) stop();
    }
  }
  if (isStopped_) throw Error(NDOPS_CANCELLED, "the report was cancelled");
}

void Meter::finish() {
  nextCall_ = {};
  advance(total_);
}

std::vector<Row> countAll(Contents& contents, const Settings& settings, Grain grain, Meter& meter,
                          uint64_t fileBytes) {
  return Counting(contents, settings, grain, meter).run(fileBytes);
}

}  // namespace nd4j::report
