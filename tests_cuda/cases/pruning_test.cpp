// The ranking kernels against the CPU, on either side of their own boundaries: a digit of 11 bits,
// a batch of 1024 vectors, a line that several blocks share, a grid.
#include "tests_cuda/limits.h"
#include "tests_cuda/twin.h"

namespace nd4j::testing {
namespace {

constexpr DataType kOneOfEachWidth[] = {INT8, BFLOAT16, FLOAT32, DOUBLE};

int64_t lanesOf(DataType type) { return 16 / static_cast<int64_t>(sizeOf(type)); }

Twin twinWith(const Sample& x) {
  return {NDArray(const_cast<uint8_t*>(x.memory.data()), x.type, x.lengths), x.array()};
}

/// Prunes an array that has no zeros, in which it shows which of the score's tied zeros went.
void checkPrunesBy(const Twin& score, const List<int64_t>& iArgs) {
  const Twin x =
      twinOf(score.host.dataType(), {score.host.lengths()}, withDensity(1), score.device.device());
  checkAgrees("prune_smallest", {x, score}, iArgs);
}

TEST_CASE("ties are pruned in order across vectors, batches and segments") {
  for (const DataType type : kOneOfEachWidth) {
    for (const int64_t vectors : {1025, 6200}) {
      // Half of the elements are zero, so a k below that ends among ties.
      const Twin x = twinOf(type, {{vectors * lanesOf(type) - 1}});
      for (const int percent : {1, 17, 34, 49, 75}) {
        checkPrunesBy(x, {x.host.lengthOf() * percent / 100});
      }
    }
  }
}

TEST_CASE("ties go in row-major order, though the search reads in the order of memory") {
  // On a large device so small a view is read where it lies, and on a small one it is copied.
  for (const Device& device : devices()) {
    const Twin x = twinOf(FLOAT32, {{130, 301}, {1, 130}}, withDensity(0.5), device);
    for (const int64_t k : {7000, 30000}) checkPrunesBy(x, {k});
  }
}

TEST_CASE("a segment has more segments of ties ahead of it than a block has threads") {
  const Twin x = twinOf(DOUBLE, {{300 * 4096}}, withDensity(0.01), devices().back());
  checkPrunesBy(x, {290 * 4096});
}

TEST_CASE("each line has its own pivot, whether blocks share it or take several") {
  for (const DataType type : kOneOfEachWidth) {
    const int64_t length = 4200 * lanesOf(type) + 3;
    for (const int64_t k : {length / 3, length * 3 / 4}) {
      checkPrunesBy(twinOf(type, {{3, length}}), {k, 1});
      checkPrunesBy(twinOf(type, {{length, 2}}), {k, 0});
    }
    checkPrunesBy(twinOf(type, {{70, 65}}), {32, 1});
  }
}

TEST_CASE("lines are right on either side of the longest that a warp takes") {
  for (const DataType type : {BOOL, INT8, BFLOAT16, UINT32, FLOAT32}) {
    for (const int64_t length : {97, 512, 513}) {
      const Twin x = twinOf(type, {{3, length}});
      for (const int64_t k : {int64_t{1}, length / 3, length * 3 / 4, length}) {
        checkPrunesBy(x, {k, 1});
      }
    }
  }
  // These keys are the greatest there are, as are those that stand for places past a line's end.
  checkAgrees("prune_smallest", {twinWith(Sample::of(UINT32, Bytes(280, 0xff)))}, {69, 0});
}

/// Prunes by every kernel, with the output apart from `x` or in its place.
void checkPrunesEveryWay(const std::vector<Twin>& inputs, bool inPlace) {
  Twin x = inputs[0];
  const auto check = [&](const char* name, const List<int64_t>& iArgs) {
    if (!inPlace) return checkAgrees(name, inputs, iArgs);
    ops::DeclarableOp::Inputs onHost;
    ops::DeclarableOp::Inputs onDevice;
    for (const Twin& input : inputs) {
      onHost.push_back(&input.host);
      onDevice.push_back(&input.device);
    }
    REQUIRE(op(name).execute(onHost, {&x.host}, {}, iArgs) == NDOPS_OK);
    REQUIRE(op(name).execute(onDevice, {&x.device}, {}, iArgs) == NDOPS_OK);
    checkSame(x.device, x.host);
  };
  // Each prunes more than those before it, so that it has something to change in place.
  check("prune_smallest", {x.host.lengthOf() / 8});
  check("prune_smallest", {x.host.sizeAt(1) / 4, 1});
  check("prune_nm", {2, 4, 1});
}

TEST_CASE("x and its score are pruned wherever each lies, whether or not it is copied") {
  const LowLimits low;
  for (const DataType type : {INT8, BFLOAT16, DOUBLE}) {
    const Dims lengths{2, 528};
    const View dense{lengths};
    const View shifted{lengths, {}, widthOf(type)};
    for (const View& view : {shifted, View{lengths, {531, 1}}, View{lengths, {-1, -2}}}) {
      checkPrunesEveryWay({twinOf(type, view, 1)}, false);
      checkPrunesEveryWay({twinOf(type, dense, 1), twinOf(type, view)}, false);
      checkPrunesEveryWay({twinOf(type, view, 1), twinOf(FLOAT32, {lengths, {0, -1}})}, false);
    }
    checkPrunesEveryWay({twinOf(type, shifted, 1)}, true);
    checkPrunesEveryWay({twinOf(type, shifted, 1), twinOf(type, dense)}, true);
    checkPrunesEveryWay({twinOf(type, {{2, 68, 8}}, 1), twinOf(type, {{2, 68, 8}})}, true);
  }
}

TEST_CASE("a score at the address of x is not taken for x if its strides differ") {
  const Twin x = twinOf(FLOAT32, {{32, 32}}, 1);
  const auto transposed = [](const NDArray& a) {
    return NDArray(a.buffer(), a.dataType(), a.lengths(), {1, 32}, a.device());
  };
  const std::vector<Twin> inputs{x, {transposed(x.host), transposed(x.device)}};
  checkAgrees("prune_nm", inputs, {4, 8});
  const LowLimits low;
  checkPrunesEveryWay(inputs, false);
}

TEST_CASE("the k-th magnitude is found in views that are reversed, broadcast or have gaps") {
  const LowLimits low;
  for (const Dims& strides : {Dims{-61, -1}, Dims{2, -70}, Dims{0, 3}}) {
    const Twin x = twinOf(HALF, {{30, 59}, strides, 2}, 1);
    checkAgrees("kth_magnitude", {x}, {900});
    checkAgrees("kth_magnitude", {x, twinOf(FLOAT32, {{30, 59}, strides}, 1)}, {1800});
  }
}

TEST_CASE("keys that differ only in their last digit are told apart") {
  const Sample close = floats(20000, [](int64_t k) { return 1 + 0x1p-23 * (k * 7919 % 2500); });
  const Sample other = Sample::of(INT8, {0, 1, 2});
  for (const int64_t k : {1, 8, 9, 8192, 8193, 16385, 20000}) {
    checkAgrees("kth_magnitude", {twinWith(close)}, {k});
    checkAgrees("kth_magnitude", {twinWith(close), twinWith(other)}, {k});
    checkAgrees("prune_smallest", {twinWith(close)}, {k});
  }
}

TEST_CASE("a score of any width prunes an array of any width") {
  for (const DataType type : {UINT8, HALF, INT32, INT64, COMPLEX128}) {
    for (const DataType scoreType : kOneOfEachWidth) {
      const std::vector inputs{twinOf(type, {{5, 208}}, 1), twinOf(scoreType, {{5, 208}})};
      checkAgrees("prune_smallest", inputs, {700});
      checkAgrees("prune_nm", inputs, {2, 4});
    }
  }
}

TEST_CASE("groups of four are right in whole vectors, beside them, and past one grid") {
  for (const DataType type : {BOOL, INT8, FLOAT8_E5M2FNUZ, INT16, HALF, UINT32, FLOAT32}) {
    const int64_t length = 1030 * lanesOf(type);
    for (const int64_t n : {0, 1, 2, 3, 4}) {
      checkAgrees("prune_nm", {twinOf(type, {{length}}, 0.7)}, {n, 4});
    }
    checkAgrees("prune_nm", {twinOf(type, {{length + 4}})}, {2, 4});
    checkAgrees("prune_nm", {twinOf(type, {{length}, {}, 4})}, {2, 4});
  }
  checkAgrees("prune_nm", {twinOf(FLOAT32, {{33, 4100}})}, {2, 4});
  checkAgrees("prune_nm", {twinOf(FLOAT32, {{12, 3001}})}, {1, 3, 0});
}

TEST_CASE("row offsets are right for rows shorter than a word and longer than a tile") {
  for (const Dims& lengths : {Dims{20000, 1}, Dims{9000, 63}, Dims{512, 64}, Dims{3, 200000}}) {
    checkAgrees("to_csr", {twinOf(UINT8, {lengths}, 0.1)});
  }
}

TEST_CASE("a profile has more strips than a grid has threads") {
  checkAgrees("sparsity_profile", {twinOf(BOOL, {{2, 540000}}, 0.3)}, {2, 4, 1, 1, 1000});
}

TEST_CASE("an overlap is counted past one grid") {
  const Dims lengths{2200001};
  checkAgrees("count_overlap", {twinOf(BOOL, {lengths}, 0.3), twinOf(UINT8, {lengths}, 0.6)});
}

}  // namespace
}  // namespace nd4j::testing
