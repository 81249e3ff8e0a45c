// Times the CUDA back end on 2^28 elements: the counts and the pruning ops beside a
// device-to-device copy, and Where beside CUB's DeviceSelect. Prints Markdown tables, and fails if
// Where's answers differ from CUB's.
#include <ndops/op.h>
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cub/device/device_select.cuh>

namespace {

using namespace nd4j;

constexpr int64_t kSide = 1 << 14;
constexpr int64_t kLength = kSide * kSide;
const Device kDevice{Device::CUDA};

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

void check(const Status& result) {
  if (result.status() != NDOPS_OK) throw std::runtime_error(result.message());
}

ops::DeclarableOp& op(const char* name) {
  return ops::OpRegistrator::getInstance()->requireOperation(name);
}

/// The median seconds a call, over rounds of calls that end with the device idle.
template <class Call>
double secondsOf(Call call) {
  constexpr int kCalls = 10;
  std::array<double, 11> rounds{};
  for (double& seconds : rounds) {
    check(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) call();
    check(cudaDeviceSynchronize());
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2] / kCalls;
}

__device__ uint64_t scrambled(uint64_t i) {
  uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  return (bits ^ bits >> 27) * 0x94d049bb133111eb;
}

template <class T>
__global__ void scatterOnes(T* x, double density) {
  const uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  x[i] = static_cast<double>(scrambled(i) >> 11) < density * 0x1p53;
}

/// Bell-shaped, as weights are, so that a few exponents have most of them. `Bits` are the top of a
/// float32's, and two bytes of those are a bfloat16.
template <class Bits>
__global__ void drawWeights(Bits* x) {
  const uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const uint64_t bits = scrambled(i);
  const float weight = static_cast<float>(bits >> 32) - static_cast<float>(bits & UINT32_MAX);
  x[i] = __float_as_uint(weight * 0x1p-35F) >> (32 - 8 * sizeof(Bits));
}

template <class T>
NDArray randomArray(DataType type, const Dims& lengths, double density) {
  NDArray x(Shape{type, lengths}, kDevice);
  scatterOnes<<<kLength / 256, 256>>>(static_cast<T*>(x.buffer()), density);
  check(cudaGetLastError());
  return x;
}

template <class T>
void timeCounts(DataType type) {
  const NDArray x = randomArray<T>(type, {kSide, kSide}, 0.5);
  const NDArray copy(x.shapeInfo(), kDevice);
  constexpr size_t kBytes = kLength * sizeof(T);
  // A copy both reads and writes its bytes.
  const double copyRate =
      2 * kBytes / secondsOf([&] {
        check(cudaMemcpyAsync(copy.buffer(), x.buffer(), kBytes, cudaMemcpyDeviceToDevice));
      });
  const auto row = [&](const char* label, const char* name, const Dims& iArgs,
                       const List<double>& tArgs) {
    NDArray out = *op(name).evaluate({&x}, tArgs, iArgs).at(0);
    const double rate =
        kBytes / secondsOf([&] { check(op(name).execute({&x}, {&out}, tArgs, iArgs)); });
    std::printf("| %s%s | %s | %.0f | %.0f | %.0f%% |\n", name, label, nameOf(type), rate / 1e9,
                copyRate / 1e9, 100 * rate / copyRate);
  };
  row("", "count_nonzero", {}, {});
  row("", "zero_fraction", {}, {});
  row(", threshold", "zero_fraction", {}, {1});
  row(", axis 0", "count_nonzero", {0}, {});
  row(", axis 1", "count_nonzero", {1}, {});
  row(", 2:4", "count_nm_violations", {2, 4}, {});
}

/// A copy's time over the op's, so an op that only reads once could reach 200%.
template <class Bits>
void timePruning(DataType type) {
  const NDArray x(Shape{type, {kSide, kSide}}, kDevice);
  drawWeights<<<kLength / 256, 256>>>(static_cast<Bits*>(x.buffer()));
  check(cudaGetLastError());
  const NDArray pruned = *op("prune_smallest").evaluate({&x}, {}, {kLength / 10 * 9}).at(0);
  const NDArray copy(x.shapeInfo(), kDevice);
  const double copyTime = secondsOf([&] {
    check(cudaMemcpyAsync(copy.buffer(), x.buffer(), kLength * sizeof(Bits),
                          cudaMemcpyDeviceToDevice));
  });
  const auto row = [&](const char* label, const char* name, const ops::DeclarableOp::Inputs& inputs,
                       const Dims& iArgs) {
    const double time = secondsOf([&] { check(op(name).evaluate(inputs, {}, iArgs)); });
    std::printf("| %s%s | %s | %.0f | %.0f | %.0f%% |\n", name, label, nameOf(type), time * 1e6,
                copyTime * 1e6, 100 * copyTime / time);
  };
  row(", 2:4", "prune_nm", {&x}, {2, 4});
  row(", 2:4, axis 0", "prune_nm", {&x}, {2, 4, 0});
  row(", 4:8", "prune_nm", {&x}, {4, 8});
  row("", "kth_magnitude", {&x}, {kLength / 2});
  row("", "prune_smallest", {&x}, {kLength / 2});
  row(", axis 0", "prune_smallest", {&x}, {kSide / 2, 0});
  row(", axis 1", "prune_smallest", {&x}, {kSide / 2, 1});
  row(", 90% zeros", "to_csr", {&pruned}, {});
  row("", "count_overlap", {&x, &pruned}, {});
  row(", 64 by 64 cells", "sparsity_profile", {&pruned}, {2, 4, 1, kSide / 64, kSide / 64});
}

/// CUB is given its output and scratch; ndops allocates both. Each brings the count to the host.
template <class T>
void timeWhere(DataType type) {
  const NDArray theirs(Shape{INT64, {kLength}}, kDevice);
  const NDArray total(Shape{INT64, {}}, kDevice);
  for (const double density : {0.001, 0.01, 0.1, 0.5, 1.0}) {
    const NDArray x = randomArray<T>(type, {kLength}, density);
    size_t bytes = 0;
    const auto select = [&](void* scratch) {
      check(cub::DeviceSelect::Flagged(
          scratch, bytes, thrust::counting_iterator<int64_t>(0), static_cast<const T*>(x.buffer()),
          static_cast<int64_t*>(theirs.buffer()), static_cast<int64_t*>(total.buffer()), kLength));
    };
    select(nullptr);
    const NDArray scratch(Shape{UINT8, {static_cast<int64_t>(bytes)}}, kDevice);
    int64_t hits = 0;
    const double cubTime = secondsOf([&] {
      select(scratch.buffer());
      check(cudaMemcpy(&hits, total.buffer(), sizeof hits, cudaMemcpyDeviceToHost));
    });
    const double ourTime = secondsOf([&] { check(op("Where").evaluate({&x})); });

    const NDArray ours = *op("Where").evaluate({&x}).at(0);
    bool same = ours.lengthOf() == hits;
    for (int64_t i = hits - 1; same && i >= 0; i -= hits / 100 + 1) {
      same = ours.e<int64_t>(i) == theirs.e<int64_t>(i);
    }
    if (!same) throw std::runtime_error("Where and CUB disagree");
    std::printf("| %s | %g | %.0f | %.0f | %.2f |\n", nameOf(type), density, ourTime * 1e6,
                cubTime * 1e6, cubTime / ourTime);
  }
}

}  // namespace

int main() try {
  const char* devices = nullptr;
  if (ndops_backend("cuda", &devices) != NDOPS_OK) throw std::runtime_error(ndops_last_error());
  std::printf("%s\n\n", devices);

  // A float16 is stored as a uint16_t: the 1 is then a denormal, which is not zero.
  std::puts("| Op | Type | GB/s | Copy, GB/s | Share |\n| --- | --- | --- | --- | --- |");
  timeCounts<bool>(BOOL);
  timeCounts<uint16_t>(HALF);
  timeCounts<float>(FLOAT32);

  std::puts("\n| Op | Type | ndops, us | Copy, us | Share |\n| --- | --- | --- | --- | --- |");
  timePruning<uint16_t>(BFLOAT16);
  timePruning<uint32_t>(FLOAT32);

  std::puts(
      "\n| Where | Density | ndops, us | CUB, us | Speed-up |\n| --- | --- | --- | --- | --- |");
  timeWhere<bool>(BOOL);
  timeWhere<uint16_t>(HALF);
  timeWhere<float>(FLOAT32);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
