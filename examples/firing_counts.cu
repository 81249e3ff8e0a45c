// The op's kernel for a GPU. A block takes 32 units and a slice of the batch. Each of its warps
// reads every eighth row of the slice, so that a warp's loads are adjacent. The warps' counts meet
// in shared memory, and the slices' in one atomic addition for each unit.
#include <cuda_runtime.h>

#include <algorithm>

#include "firing_counts.h"

namespace sd::ops {

constexpr int kUnits = 32;
constexpr int kWarps = 8;

template <class T>
static __global__ void countColumns(const T* x, LongType batch, LongType units, LongType slices,
                                    double level, unsigned long long* counts) {
  __shared__ unsigned long long ofWarp[kWarps][kUnits];
  const unsigned lane = threadIdx.x % kUnits;
  const unsigned warp = threadIdx.x / kUnits;
  const LongType unit = blockIdx.x / slices * kUnits + lane;
  const LongType slice = blockIdx.x % slices;

  unsigned long long fired = 0;
  for (LongType row = slice * kWarps + warp; unit < units && row < batch; row += slices * kWarps) {
    fired += x[row * units + unit] > level;
  }
  ofWarp[warp][lane] = fired;
  __syncthreads();

  if (warp == 0 && unit < units) {
    for (int other = 1; other < kWarps; ++other) fired += ofWarp[other][lane];
    atomicAdd(&counts[unit], fired);
  }
}

template <class T>
static void launch(cudaStream_t stream, const NDArray& x, double level, NDArray& counts) {
  const LongType batch = x.sizeAt(0);
  const LongType units = x.sizeAt(1);
  const LongType slices = std::clamp<LongType>(batch / (16 * kWarps), 1, 256);
  cudaLaunchConfig_t config{};
  config.gridDim.x = (units + kUnits - 1) / kUnits * slices;
  config.blockDim.x = kWarps * kUnits;
  config.stream = stream;
  const cudaError_t result =
      cudaLaunchKernelEx(&config, countColumns<T>, static_cast<const T*>(x.buffer()), batch, units,
                         slices, level, static_cast<unsigned long long*>(counts.buffer()));
  if (result != cudaSuccess) throw Error(Status::KERNEL_FAILURE, cudaGetErrorString(result));
}

void countOnGpu(LaunchContext* context, const NDArray& x, double level, NDArray& counts) {
  BUILD_SINGLE_SELECTOR(x.dataType(), launch, (*context->getCudaStream(), x, level, counts),
                        SD_FLOAT_TYPES);
}

}  // namespace sd::ops
