// Each kernel against the bytes that it must move. With -s, a run prints every ratio.
#include "tests_cuda/emulated/traffic.h"

namespace nd4j::testing {
namespace {

constexpr int64_t kRows = 64;
constexpr int64_t kElements = kRows * 1024;
constexpr int64_t kMaskBytes = kElements / 8;

const View kDense{{kRows, 1024}};
const View kTransposed{{kRows, 1024}, {1, kRows}};
/// x[1:]
View shifted(DataType type) { return {{kRows, 1024}, {}, widthOf(type)}; }
/// x[:, 1:], where each row lies differently from a vector's boundary.
View cropped(DataType type) { return {{kRows / 4, 4096}, {4097, 1}, widthOf(type)}; }

/// x[::-1, ::-1]
const View kReversed{{kRows, 1024}, {-1024, -1}};

TEST_CASE("a request costs each sector that it touches", "[.traffic]") {
  // Of each sector, a copy of every eighth float uses four bytes.
  const Twin x = twinOf(FLOAT32, {{4096}, {8}});
  checkTraffic(4096 * (32 + 4), [&] { x.device.to(x.device.device()); }, 1);
  // A vector is one access, and not four that each touch the sector.
  const Twin rows = twinOf(FLOAT32, {{8, 512}, {1024, 1}});
  checkTraffic(2 * bytesIn(rows.device), [&] { rows.device.to(rows.device.device()); }, 1);
}

TEST_CASE("counts along rows read their input once", "[.traffic]") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const View& view : {kDense, shifted(type), cropped(type), kTransposed}) {
      checkTraffic("zero_fraction", {twinOf(type, view)});
    }
    checkTraffic("count_zero", {twinOf(type, kDense)}, {1});
    checkTraffic("count_zero", {twinOf(type, {{1024, 64 / widthOf(type)}})}, {1});
  }
}

TEST_CASE("counts down columns read their input once", "[.traffic]") {
  for (const DataType type : kTypeOfEachWidth) {
    checkTraffic("count_zero", {twinOf(type, {{512, 512 / widthOf(type)}})}, {0});
  }
  checkTraffic("count_zero", {twinOf(FLOAT32, {{256, 511}, {512, 1}, 4})}, {0});
  checkTraffic("count_zero", {twinOf(FLOAT32, {{1024, 501}})}, {0});
}

TEST_CASE("N:M groups are read once", "[.traffic]") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const View& view : {kDense, shifted(type), cropped(type), kTransposed}) {
      checkTraffic("count_nm_violations", {twinOf(type, view)}, {2, 4});
    }
    checkTraffic("count_nm_violations", {twinOf(type, kDense)}, {8, 16});
  }
}

TEST_CASE("a mask is packed from one read of any view", "[.traffic]") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const View& view : {kDense, shifted(type), cropped(type), kReversed}) {
      checkTraffic("pack_mask", {twinOf(type, view)});
    }
    // The mask of a transposed view is read back, to count its bits.
    checkTraffic("pack_mask", {twinOf(type, kTransposed)}, {}, {.extra = kMaskBytes});
  }
  checkTraffic("pack_mask", {twinOf(FLOAT32, {{125, 1001}, {1, 128}})});
}

TEST_CASE("coordinates and kept entries are written once", "[.traffic]") {
  const Budget withMask{.extra = 2 * kMaskBytes};
  for (const double density : {0.02, 0.9}) {
    const Twin mask = twinOf(BOOL, kDense, density);
    checkTraffic("Where", {mask}, {}, withMask);
    checkTraffic("where_np", {mask}, {}, withMask);
    checkTraffic("where_fixed", {mask}, {kElements}, withMask);
  }
  const Twin mask = twinOf(BOOL, kDense, 0.9);
  checkTraffic("boolean_mask", {twinOf(FLOAT32, kDense), mask}, {}, withMask);
  checkTraffic("boolean_mask", {twinOf(FLOAT32, shifted(FLOAT32)), mask}, {}, withMask);
  checkTraffic("boolean_mask", {twinOf(HALF, kDense), twinOf(BOOL, {{kRows}}, 1)});
  // A transposed view is first copied into row-major order.
  checkTraffic("boolean_mask", {twinOf(FLOAT32, kTransposed), mask}, {},
               {.extra = 2 * kMaskBytes + 2 * 4 * kElements});
}

TEST_CASE("select reads and writes each array once", "[.traffic]") {
  for (const DataType type : kTypeOfEachWidth) {
    const Twin x = twinOf(type, kDense);
    checkTraffic("select", {twinOf(BOOL, kDense), x, x});
    checkTraffic("select", {twinOf(FLOAT32, kDense), x, x});
    checkTraffic("where_np", {twinOf(BOOL, {{kRows, 1}}), x, x});
    const Twin tail = twinOf(type, shifted(type));
    checkTraffic("select", {twinOf(BOOL, shifted(BOOL)), tail, tail});
    const Twin transposed = twinOf(type, kTransposed);
    checkTraffic("select", {twinOf(BOOL, kTransposed), transposed, x}, {},
                 {.extra = 2 * kMaskBytes});
  }
  const Twin odd = twinOf(FLOAT32, {{16, 4095}, {4096, 1}, 4});
  checkTraffic("select", {odd, odd, odd});
}

TEST_CASE("a view is copied with one read and one write", "[.traffic]") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const View& view : {kTransposed, cropped(type)}) {
      const Twin x = twinOf(type, view);
      INFO("copy " << nameOf(type) << " with rows of " << view.lengths[1]);
      checkTraffic(2 * bytesIn(x.device),
                   [&] { checkSame(x.device.to(x.device.device()), x.host); });
    }
  }
}

TEST_CASE("rows, overlaps and profiles are taken from a mask that is packed once", "[.traffic]") {
  for (const DataType type : {BFLOAT16, FLOAT32}) {
    for (const View& view : {kDense, shifted(type), kTransposed}) {
      const Twin x = twinOf(type, view, 0.9);
      // Each mask is written, and read once.
      checkTraffic("count_overlap", {x, x}, {}, {.extra = 4 * kMaskBytes});
      // The mask is written, and read for the rows and columns and for the groups.
      checkTraffic("sparsity_profile", {x}, {}, {.extra = 3 * kMaskBytes});
      // The mask is written, and read for each of three outputs. The values are a second read of
      // x, which if it is transposed is first copied.
      const int64_t more = view.strides.empty() ? 1 : 3;
      checkTraffic("to_csr", {x}, {}, {.extra = 4 * kMaskBytes + more * bytesIn(x.device)});
    }
  }
}

// The budgets below count passes, each a read or a write of the whole array. checkTraffic allows
// one for each input and output, so only the further ones are named.

/// A copy reads the array and writes it.
constexpr int kCopy = 2;

/// A search reads the array once for each 11 bits of a key.
int digitsOf(DataType type) { return type == BFLOAT16 ? 2 : 3; }

/// Where blocks share a line, its 2048 totals are read and cleared for each digit.
int64_t countBytesOf(const Twin& x) {
  return int64_t{2048} * 8 * 2 * digitsOf(x.device.dataType());
}

/// Each of those blocks also adds to the total of every digit that it has met, which depends on the
/// values: up to 16 KiB a block for random bits. So few nonzeros leave that out of the budgets.
constexpr double kFewDigits = 0.002;

Budget passesOver(const Twin& x, int passes, int64_t more = 0) {
  return {.extra = passes * bytesIn(x.device) + more};
}

TEST_CASE("the k-th magnitude takes one read for each digit", "[.traffic]") {
  for (const DataType type : {BFLOAT16, FLOAT32}) {
    // Large enough for the totals to be a small part of the budget.
    const Dims lengths{kRows, 4096};
    for (const View& view :
         {View{lengths}, View{lengths, {}, widthOf(type)}, View{lengths, {4097, 1}},
          View{lengths, {1, kRows}}, View{lengths, {-4096, -1}}}) {
      const Twin x = twinOf(type, view, kFewDigits);
      checkTraffic("kth_magnitude", {x}, {kElements},
                   passesOver(x, digitsOf(type) - 1, countBytesOf(x)));
    }
    // x[:, ::2] is copied, which reads its gaps too, and every digit then reads the copy.
    const Twin x = twinOf(type, {lengths, {8192, 2}}, kFewDigits);
    checkTraffic("kth_magnitude", {x}, {kElements},
                 passesOver(x, kCopy + digitsOf(type), countBytesOf(x)));
  }
}

TEST_CASE("the smallest of all are pruned after at most one copy", "[.traffic]") {
  for (const DataType type : {BFLOAT16, FLOAT32}) {
    // After the search, one pass counts the ties and one compares the scores.
    const int passes = digitsOf(type) + 2;
    const Twin x = twinOf(type, kDense, kFewDigits);
    checkTraffic("prune_smallest", {x}, {kElements / 2}, passesOver(x, passes, countBytesOf(x)));
    for (const View& view : {shifted(type), kTransposed}) {
      checkTraffic("prune_smallest", {twinOf(type, view, kFewDigits)}, {kElements / 2},
                   passesOver(x, passes + kCopy, countBytesOf(x)));
    }
  }
}

TEST_CASE("lines are pruned after at most a copy there and a copy back", "[.traffic]") {
  for (const DataType type : {BFLOAT16, FLOAT32}) {
    // A long line is searched, and then its scores are compared.
    const int passes = digitsOf(type) + 1;
    const Twin x = twinOf(type, kDense);
    checkTraffic("prune_smallest", {x}, {600, 1}, passesOver(x, passes));
    checkTraffic("prune_smallest", {twinOf(type, {{16, 4095}})}, {600, 1}, passesOver(x, passes));
    checkTraffic("prune_smallest", {twinOf(type, {{1024, kRows}})}, {600, 0},
                 passesOver(x, passes + 2 * kCopy));
    // A short line's scores are read once.
    const Twin square = twinOf(type, {{128, 128}});
    checkTraffic("prune_smallest", {square}, {80, 1}, passesOver(square, 1));
    checkTraffic("prune_smallest", {square}, {80, 0}, passesOver(square, 1 + 2 * kCopy));
  }
  // A wider score is searched, and does not slow the reads and writes of x.
  const Twin score = twinOf(FLOAT32, kDense);
  checkTraffic("prune_smallest", {twinOf(BFLOAT16, kDense), score}, {600, 1},
               passesOver(score, digitsOf(FLOAT32)));
}

TEST_CASE("N:M groups are pruned with one read, after a copy only if transposed", "[.traffic]") {
  for (const DataType type : {BFLOAT16, FLOAT32}) {
    const Twin x = twinOf(type, kDense);
    for (const View& view : {kDense, shifted(type), cropped(type)}) {
      checkTraffic("prune_nm", {twinOf(type, view)}, {2, 4});
    }
    checkTraffic("prune_nm", {x, twinOf(type, shifted(type))}, {2, 4});
    checkTraffic("prune_nm", {x}, {2, 4, 0});
    checkTraffic("prune_nm", {x}, {4, 8});
    checkTraffic("prune_nm", {twinOf(type, kTransposed)}, {2, 4}, passesOver(x, kCopy));
  }
}

}  // namespace
}  // namespace nd4j::testing
