// The device against the CPU, on either side of each boundary that the kernels have: a vector of 16
// bytes, a warp, a block of 256 threads, a chunk of 16384 elements, a list of 8192 hits, a grid.
#include <cmath>

#include "tests_cuda/limits.h"
#include "tests_cuda/twin.h"

namespace nd4j::testing {
namespace {

constexpr int64_t kChunk = 16384;

TEST_CASE("a count has its head and tail right at every offset from a vector") {
  for (const DataType type : {UINT8, FLOAT8_E8M0FNU, HALF, FLOAT32, DOUBLE, COMPLEX128}) {
    const int lanes = 16 / widthOf(type);
    for (int shift = 0; shift < 16; ++shift) {
      for (const int length : {1, lanes + 1, 70 * lanes - 1}) {
        checkAgrees("count_nonzero", {twinOf(type, {{length}, {}, shift}, 0.8)});
      }
    }
  }
}

TEST_CASE("a count is right for every size of team, from a thread to several blocks") {
  for (const DataType type : kTypeOfEachWidth) {
    const int lanes = 16 / widthOf(type);
    for (const int vectors : {3, 8, 17, 64, 127, 128, 1023, 1024, 2047, 2048, 9001}) {
      const Twin x = twinOf(type, {{3, vectors * lanes + 1}});
      checkAgrees("count_zero", {x}, {1});
      checkAgrees("zero_fraction", {x});
    }
  }
}

TEST_CASE("a count is right with more outputs than one grid takes") {
  const LowLimits low({.blocks = 3});
  checkAgrees("count_zero", {twinOf(BOOL, {{1600, 5}})}, {1});
  checkAgrees("count_zero", {twinOf(DOUBLE, {{50, 256}})}, {1});
  checkAgrees("count_zero", {twinOf(DOUBLE, {{7, 2048}})}, {1});
  checkAgrees("zero_fraction", {twinOf(DOUBLE, {{3, 3100}})}, {0});
}

TEST_CASE("threads loop over what one grid does not cover") {
  const LowLimits low({.blocks = 3});
  for (const DataType type : kTypeOfEachWidth) {
    const int64_t row = 16 * 16 / widthOf(type);
    const Twin x = twinOf(type, {{400, row}, {row + 16, 1}});
    checkAgrees("count_nm_violations", {x}, {2, 4, 0});
    checkAgrees("count_nm_violations", {x}, {2, 4, 1});
    checkAgrees("select", {x, x, twinOf(type, {{400, row}}, 1)});
    checkAgrees("boolean_mask", {x, twinOf(BOOL, {{400}}, 0.9)});
    checkSame(x.device.to(x.device.device()), x.host);
  }
  checkAgrees("count_nm_violations", {twinOf(BOOL, {{7 * kChunk}})}, {3, 7});
  checkAgrees("where_fixed", {twinOf(BOOL, {{10}})}, {2000});
}

TEST_CASE("indices and sums are right on either side of what 32 bits may hold") {
  const LowLimits low({.narrow = 1023});
  for (const int64_t rows : {341, 342, 6000}) {
    const Twin x = twinOf(BOOL, {{rows, 3}}, 0.9);
    checkAgrees("Where", {x});
    checkAgrees("where_np", {x});
    checkAgrees("count_zero", {x}, {0});
  }
}

TEST_CASE("a count down columns is right for every shape of strip") {
  for (const DataType type : {BOOL, FLOAT8_E8M0FNU, HALF, FLOAT32, DOUBLE, COMPLEX128}) {
    const int lanes = 16 / widthOf(type);
    for (const Dims& lengths : {Dims{2, 257 * lanes}, Dims{13, 65 * lanes + 1}, Dims{9000, 3},
                                Dims{257, 32 * lanes}, Dims{600, 33 * lanes - 1}}) {
      checkAgrees("count_zero", {twinOf(type, {lengths})}, {0});
    }
  }
}

TEST_CASE("a count covers runs with gaps, reversed axes and broadcast axes") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const Dims& strides : {Dims{2600, 48, 1}, Dims{-1, 300, -7}, Dims{0, 40, 1}}) {
      const Twin x = twinOf(type, {{6, 50, 37}, strides});
      for (const Dims& axes : {Dims{}, Dims{0}, Dims{1}, Dims{0, 2}, Dims{1, 2}}) {
        checkAgrees("count_zero", {x}, axes);
      }
    }
  }
}

TEST_CASE("every value of 1 and 2 bytes meets a threshold as on the CPU") {
  for (const DataType type : {BOOL, INT8, UINT8, FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT8_E4M3FNUZ,
                              FLOAT8_E5M2FNUZ, FLOAT8_E8M0FNU, INT16, UINT16, HALF, BFLOAT16}) {
    // The odd multiplier gives each value other neighbours than the next ones up and down.
    const int64_t values = int64_t{1} << 8 * widthOf(type);
    const NDArray x(Shape{type, {widthOf(type) == 1 ? 4 * (values + 1) : values}});
    for (int64_t i = 0; i < x.lengthOf(); ++i) {
      const int64_t value = i * 40503 + i / values;
      if (widthOf(type) == 1) static_cast<uint8_t*>(x.buffer())[i] = value;
      if (widthOf(type) == 2) static_cast<uint16_t*>(x.buffer())[i] = value;
    }
    const Twin twin{x, x.to(subject().device)};
    for (const double threshold : {0., 0.3, 1., 127., 128., 300., 32767., HUGE_VAL}) {
      CAPTURE(threshold);
      checkAgrees("Where", {twin}, {}, {threshold});
    }
  }
}

TEST_CASE("coordinates are right on either side of a chunk, from no hits to all") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const int64_t length : {kChunk - 1, kChunk, kChunk + 1, 2 * kChunk + 77}) {
      for (const double density : {0., 0.02, 1.}) {
        checkAgrees("Where", {twinOf(type, {{length}}, density)});
      }
    }
  }
}

TEST_CASE("a chunk's hits are right on either side of what its list holds") {
  for (const int64_t hits : {8191, 8192, 8193, 8250}) {
    const Pattern last = [hits](int64_t i) { return i % kChunk >= kChunk - hits; };
    const Twin x = twinOf(UINT8, {{2, kChunk}}, last, subject().device);
    checkAgrees("Where", {x});
    checkAgrees("boolean_mask", {x, x});
    for (const int64_t capacity : {hits - 1, hits, hits + 1, 2 * hits + 1}) {
      checkAgrees("where_fixed", {x}, {capacity});
    }
  }
}

TEST_CASE("coordinates are right where a tile has several chunks, some of them empty") {
  const LowLimits low({.blocks = 4});
  const Pattern patchy = [](int64_t i) { return i / kChunk % 5 > 1 && i % 29 == 0; };
  const Twin x = twinOf(BOOL, {{13, kChunk + 5}}, patchy, subject().device);
  checkAgrees("Where", {x});
  checkAgrees("boolean_mask", {x, x});
  checkAgrees("where_fixed", {x}, {1500});
}

TEST_CASE("offsets are right with more tiles than a block has threads") {
  const Pattern rare = [](int64_t i) { return i % 5003 == 0; };
  checkAgrees("where_np", {twinOf(BOOL, {{259, kChunk - 3}}, rare, devices().back())});
}

TEST_CASE("coordinates are right for ranks that do not divide a block") {
  for (const int rank : {3, 5, 7, 33, 63, 64}) {
    std::vector<int64_t> lengths(rank, 1);
    lengths.front() = 5;
    lengths[rank / 2] = 11;
    lengths.back() = 7;
    const Twin x = twinOf(INT16, {lengths});
    checkAgrees("Where", {x});
    checkAgrees("where_np", {x});
  }
}

TEST_CASE("a view is packed in row-major order across its rows and chunks") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const View& view :
         {View{{130, 131}, {1, 130}}, View{{130, 128}, {-144, 1}}, View{{5500, 3}, {0, 2}},
          View{{kChunk + 9}, {}, widthOf(type) % 16}, View{{kChunk + 9}, {-1}, 3}}) {
      checkAgrees("Where", {twinOf(type, view, 0.1)});
    }
  }
}

TEST_CASE("masked entries arrive whole whatever unit moves them") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const int shift : {0, 1, 8}) {
      for (const Dims& lengths : {Dims{1, 2100, 1}, Dims{1, 700, 4}, Dims{5, 90, 3}}) {
        const Twin mask = twinOf(BOOL, {{lengths[1]}});
        checkAgrees("boolean_mask", {twinOf(type, {lengths, {}, shift}, 1), mask}, {1});
      }
    }
  }
  checkAgrees("boolean_mask", {twinOf(UINT8, {{9, 7001}}, 1), twinOf(BOOL, {{9}}, 0.9)});
}

TEST_CASE("select blends every pair of widths, in whole vectors and in parts") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const DataType condType : kTypeOfEachWidth) {
      for (const Dims& shape : {Dims{7, 37}, Dims{7, 1}, Dims{}}) {
        const Twin cond = twinOf(condType, {shape});
        checkAgrees("where_np", {cond, twinOf(type, {{7, 37}}, 1), twinOf(type, {shape}, 1)});
      }
    }
  }
}

TEST_CASE("groups of every size are judged, whether or not they fit a vector") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const int64_t m : {1, 2, 3, 4, 8, 16, 17, 64}) {
      const Twin x = twinOf(type, {{3 * m, 5 * m}, {5 * m + 16, 1}});
      checkAgrees("count_nm_violations", {x}, {m / 2, m, 0});
      checkAgrees("count_nm_violations", {x}, {m / 2, m, 1});
    }
  }
}

TEST_CASE("a strided array is copied whatever unit moves it") {
  for (const DataType type : kTypeOfEachWidth) {
    for (const View& view : {View{{190, 180}, {1, 190}}, View{{9, 32}, {-48, 1}},
                             View{{9, 6}, {10, 1}, 2}, View{{4, 5}, {0, 3}, 1}}) {
      const Twin x = twinOf(type, view, 1);
      checkSame(x.device.to(x.device.device()), x.host);
    }
  }
}

TEST_CASE("a fraction is rounded to each float, and is NaN of nothing, with the CPU's bits") {
  for (const DataType type : {HALF, BFLOAT16, FLOAT32, DOUBLE}) {
    for (const int64_t length : {0, 7, 2049}) {
      const Twin x = twinOf(BOOL, {{20, length}});
      Twin out = twinOf(type, {{20}});
      REQUIRE(op("zero_fraction").execute({&x.host}, {&out.host}, {}, {1}) == NDOPS_OK);
      REQUIRE(op("zero_fraction").execute({&x.device}, {&out.device}, {}, {1}) == NDOPS_OK);
      checkSame(out.device, out.host);
    }
  }
}

}  // namespace
}  // namespace nd4j::testing
