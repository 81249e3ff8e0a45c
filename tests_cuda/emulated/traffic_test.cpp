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
    for (const View& view : {kDense, shifted(type), cropped(type)}) {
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
    const Twin x = twinOf(type, kTransposed);
    INFO("copy " << nameOf(type));
    checkTraffic(2 * bytesIn(x.device), [&] { checkSame(x.device.to(x.device.device()), x.host); });
  }
}

}  // namespace
}  // namespace nd4j::testing
