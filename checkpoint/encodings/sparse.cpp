// The zeros of a sparse matrix are its elements less its stored nonzeros, provided that every entry
// is in range and none is stored twice. Most of this file makes sure of that, in bounded memory.
#include <algorithm>
#include <cstring>

#include "checkpoint/encodings/encoding.h"

namespace nd4j::checkpoint {
namespace {

constexpr int64_t kKeysInMemory = 8 << 20;
constexpr int64_t kMaxPasses = 32;

// The integers of a tensor, one after another.
class Indexes {
 public:
  explicit Indexes(const Tensor& tensor, int64_t first = 0)
      : tensor_(tensor), read_(openElements(tensor)), unread_(first) {}

  int64_t next() {
    if (at_ == buffer_.size()) {
      const int64_t count = std::min<int64_t>(tensor_.elements() - unread_, 1 << 13);
      buffer_.resize(count * width_);
      read_(unread_ * width_, buffer_.data(), buffer_.size());
      unread_ += count;
      at_ = 0;
    }
    const std::byte* from = &buffer_[std::exchange(at_, at_ + width_)];
    int64_t value = 0;
    if (int32_t narrow = 0; tensor_.type == INT32) {
      std::memcpy(&narrow, from, sizeof narrow);
      return narrow;
    }
    detail::convert(from, tensor_.type, &value, INT64);
    return value;
  }

 private:
  const Tensor& tensor_;
  size_t width_ = sizeOf(tensor_.type);
  Reader read_;
  int64_t unread_;
  std::vector<std::byte> buffer_;
  size_t at_ = 0;
};

// An entry is a block of values: one value, except in BSR. Its key is its place in a row-major
// array of blocks, or a column-major one in CSC.
class Matrix {
 public:
  explicit Matrix(const Tensor& tensor)
      : members_(tensor.parts), layout_(tensor.encoding), shape_(tensor.shape) {
    const Tensor& data = members_[0];
    const bool isBlocked = layout_ == Encoding::kBsr;
    require(data.shape.size() == (isBlocked ? 3 : 1), "data has the wrong rank");
    entries_ = data.shape[0];
    blocks_ = shape_;
    if (layout_ == Encoding::kCoo) return;

    require(shape_.size() == 2 || (shape_.size() == 1 && layout_ == Encoding::kCsr),
            "it is not a matrix");
    if (shape_.size() == 1) blocks_ = {1, shape_[0]};
    if (layout_ == Encoding::kCsc) std::swap(blocks_[0], blocks_[1]);
    for (const int k : {0, 1}) {
      if (isBlocked) block_[k] = data.shape[1 + k];
      require(block_[k] > 0 && blocks_[k] % block_[k] == 0, "its blocks do not tile it");
      blocks_[k] /= block_[k];
    }
  }

  const Tensor* find(std::string_view name) const {
    const auto found = std::ranges::find(members_, name, &Tensor::name);
    return found == members_.end() ? nullptr : &*found;
  }

  // Nothing if every entry has a place of its own.
  std::string whyUncountable() const {
    int64_t previous = -1;
    bool ascends = true;
    forEachKey([&](int64_t key) { ascends &= std::exchange(previous, key) < key; });
    if (ascends) return {};

    // Each pass sorts the keys that hash to it.
    const int64_t passes = (entries_ - 1) / kKeysInMemory + 1;
    if (passes > kMaxPasses) return "has too many unsorted entries; call sum_duplicates() first";
    std::vector<int64_t> keys;
    const auto mostKeys =
        static_cast<size_t>(std::min(entries_, kKeysInMemory + kKeysInMemory / 8));
    keys.reserve(mostKeys);
    for (int64_t pass = 0; pass < passes; ++pass) {
      keys.clear();
      bool overflows = false;
      forEachKey([&](int64_t key) {
        if (static_cast<int64_t>(key * 0x9e3779b97f4a7c15U >> 32) % passes != pass) return;
        overflows |= keys.size() == mostKeys;
        if (!overflows) keys.push_back(key);
      });
      std::ranges::sort(keys);
      if (overflows || std::ranges::adjacent_find(keys) != keys.end()) {
        return "has an entry stored twice; call sum_duplicates() before saving";
      }
    }
    return {};
  }

  NDArray densify() const {
    const NDArray data = load(members_[0]).to({});
    NDArray dense =
        NDArrayFactory::create(layout_ == Encoding::kCsc ? 'f' : 'c', shape_, data.dataType());
    const size_t width = sizeOf(data.dataType());
    const size_t rowBytes = block_[1] * width;
    const auto* from = static_cast<const std::byte*>(data.buffer());
    forEachKey([&](int64_t key) {
      const int64_t across = blocks_.back();
      for (int64_t row = 0; row < block_[0]; ++row, from += rowBytes) {
        const int64_t place = (key / across * block_[0] + row) * across + key % across;
        std::memcpy(static_cast<std::byte*>(dense.buffer()) + place * rowBytes, from, rowBytes);
      }
    });
    return dense;
  }

 private:
  void require(bool condition, std::string_view problem) const {
    if (condition) return;
    refuse(*members_[0].source, "a damaged sparse matrix: ", problem);
  }

  Indexes indexes(const char* name, const Lengths& shape, int64_t first = 0) const {
    const Tensor* tensor = find(name);
    require(tensor != nullptr && isInteger(tensor->type) && tensor->shape == shape &&
                tensor->isRowMajor(),
            text(name, " must be integers of shape ", shape));
    return Indexes(*tensor, first);
  }

  void forEachKey(const std::function<void(int64_t)>& visit) const {
    const auto append = [&](int64_t key, Indexes& from, size_t axis) {
      const int64_t index = from.next();
      require(index >= 0 && index < blocks_[axis], "an index is out of range");
      return key * blocks_[axis] + index;
    };
    if (layout_ == Encoding::kCoo) {
      const bool isNamed = find("coords") == nullptr && blocks_.size() == 2;
      std::vector<Indexes> axes;
      axes.reserve(blocks_.size());
      for (int64_t k = 0; k < std::ssize(blocks_); ++k) {
        axes.push_back(isNamed ? indexes(k == 0 ? "row" : "col", {entries_})
                               : indexes("coords", {std::ssize(blocks_), entries_}, k * entries_));
      }
      for (int64_t entry = 0; entry < entries_; ++entry) {
        int64_t key = 0;
        for (size_t k = 0; k < axes.size(); ++k) key = append(key, axes[k], k);
        visit(key);
      }
      return;
    }

    Indexes ends = indexes("indptr", {blocks_[0] + 1});
    Indexes minors = indexes("indices", {entries_});
    require(ends.next() == 0, "indptr does not start at 0");
    int64_t entry = 0;
    for (int64_t major = 0; major < blocks_[0]; ++major) {
      const int64_t end = ends.next();
      require(end >= entry && end <= entries_, "indptr is out of order or range");
      for (; entry < end; ++entry) visit(append(major, minors, 1));
    }
    require(entry == entries_, "indptr does not cover all of data");
  }

  const std::vector<Tensor>& members_;
  Encoding layout_;
  const Lengths& shape_;
  Lengths blocks_;
  int64_t block_[2] = {1, 1};
  int64_t entries_ = 0;
};

}  // namespace

NDArray densify(const Tensor& matrix) {
  verify(matrix, {});
  return Matrix(matrix).densify();
}

std::string whyUncountable(const Tensor& matrix) { return Matrix(matrix).whyUncountable(); }

}  // namespace nd4j::checkpoint
