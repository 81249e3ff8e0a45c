// Checkpoints are read one after another, and the bands of each by all threads together.
#include "checkpoint/local_storage.h"
#include "checkpoint/names.h"
#include "report/band_queue.h"
#include "report/bands.h"
#include "report/findings.h"
#include "report/selection.h"

namespace nd4j::report {

using namespace checkpoint;

namespace {

double decodedBytes(const Contents& contents) {
  double bytes = 0;
  for (const Tensor& tensor : contents.tensors) bytes += static_cast<double>(tensor.bytes());
  return bytes;
}

class Measurement {
 public:
  Measurement(const Settings& settings, const Report::Progress& progress)
      : selection_(settings), meter_(progress) {
    findings_.settings = settings;
    meter_.advance(0);
  }

  void addPaths(const std::vector<std::string>& paths) {
    findings_.paths = paths;
    Search search = findCandidates(storage_, paths);
    selection_.apply(search.skipped);
    std::vector<Candidate> candidates = std::move(search.candidates);
    findings_.append(std::move(search));
    for (Candidate& candidate : candidates) {
      if (!isRead(candidate)) candidate.bytes = 0;
      meter_.expect(candidate.bytes);
    }
    for (const Candidate& candidate : candidates) {
      add(candidate.file.path, readCheckpoint(storage_, candidate), candidate.bytes);
    }
  }

  void addArrays(Contents arrays) {
    uint64_t bytes = 0;
    for (const Tensor& tensor : arrays.tensors) bytes += tensor.bytes();
    meter_.expect(bytes);
    add("", std::move(arrays), bytes);
  }

  Findings finish() {
    meter_.finish();
    // Where nothing is selected, that is said instead.
    if (!findings_.rows.empty()) {
      for (std::string& notice : selection_.notices()) findings_.notices.push_back(notice);
    }
    conclude(findings_);
    return std::move(findings_);
  }

 private:
  // Only for the meter, which should not wait for a large file that will be skipped.
  bool isRead(const Candidate& candidate) const {
    bool isRead = candidate.origin != Candidate::kFound ||
                  promisedBy(candidate.file.name()) == Format::kTensors;
    Remarks().attempt([&] { isRead = isRead || judge(storage_, candidate).format; });
    return isRead;
  }

  void add(const std::string& path, Contents contents, uint64_t bytes) {
    selection_.apply(contents);
    if (findings_.settings.page) makeRoomForMaps(contents);
    const auto open = [&](size_t k) {
      return Bands(contents.tensors[k], findings_.settings, grain_);
    };
    std::vector<Row> rows = BandQueue<Bands>(contents.tensors.size(), open, contents)
                                .run(meter_, decodedBytes(contents), bytes);
    contents.tensors = std::vector<Tensor>();
    settle(*storage_, contents.files, rows, contents);
    findings_.append(std::move(contents));
    if (rows.empty()) return;

    sortByName(rows);
    const size_t begin = findings_.rows.size();
    Section& section = findings_.sections.emplace_back(Section{path, begin, begin + rows.size()});
    for (const Row& row : rows) {
      section.totals.add(row);
      findings_.totals.add(row);
    }
    moveAll(rows, findings_.rows);
  }

  // Rows are large, so each is moved once.
  static void sortByName(std::vector<Row>& rows) {
    std::vector<Row*> order;
    order.reserve(rows.size());
    for (Row& row : rows) order.push_back(&row);
    std::ranges::sort(order, [](const Row* a, const Row* b) {
      return a->name != b->name ? naturalLess(a->name, b->name) : a < b;
    });
    std::vector<Row> sorted;
    sorted.reserve(rows.size());
    for (Row* row : order) sorted.push_back(std::move(*row));
    rows = std::move(sorted);
  }

  void makeRoomForMaps(const Contents& contents) {
    matrices_ += std::ranges::count_if(contents.tensors,
                                       [](const Tensor& each) { return each.rank() >= 2; });
    const auto side = static_cast<int64_t>(heatMapSide(matrices_));
    if (std::exchange(grain_.gridSide, side) == side) return;
    for (Row& row : findings_.rows) {
      if (row.heatMap) row.heatMap->shrink(side);
    }
  }

  Findings findings_;
  Selection selection_;
  Meter meter_;
  std::shared_ptr<Storage> storage_ = localStorage([this] { meter_.advance(0); });
  Grain grain_;
  size_t matrices_ = 0;
};

}  // namespace

void settle(Storage& storage, const std::vector<File>& files, std::vector<Row>& rows,
            Remarks& remarks) {
  std::set<std::string> refused;
  if (!settle(storage, files, remarks, refused)) rows.clear();
  // Arrays in memory share the file "", and stand or fall together.
  std::erase_if(rows, [&](const Row& row) { return refused.contains(row.file); });
}

Findings measure(const std::vector<std::string>& paths, const Settings& settings,
                 const Report::Progress& progress) {
  if (paths.empty()) throw Error(NDOPS_BAD_ARGUMENTS, "a report needs at least one path");
  Measurement measurement(settings, progress);
  measurement.addPaths(paths);
  return measurement.finish();
}

Findings measure(Contents arrays, const Settings& settings, const Report::Progress& progress) {
  Measurement measurement(settings, progress);
  measurement.addArrays(std::move(arrays));
  return measurement.finish();
}

}  // namespace nd4j::report
