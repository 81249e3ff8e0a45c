#include "loops/cuda/stream.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "loops/cuda/limits.h"

nd4j::cuda::Limits ndops_cuda_limits;

namespace nd4j::cuda {
namespace {

using std::to_string;

std::string versionText(int version) {
  return to_string(version / 1000) + "." + to_string(version % 1000 / 10);
}

// The runtime gives one error for an old driver and for none; only the version tells them apart.
std::string driverProblem() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
    return "no NVIDIA driver is installed (libcuda.so.1 cannot be loaded)";
  }
  return "the NVIDIA driver is too old: it supports CUDA " + versionText(version) +
         ", and ndops was built with CUDA " + versionText(CUDART_VERSION) +
         "; update the driver, or build with an older toolkit";
}

Error unavailable(const std::string& why) { return {NDOPS_BACKEND_UNAVAILABLE, "CUDA: " + why}; }

int deviceCount() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "count the devices");
  if (count == 0) check(cudaErrorNoDevice, "count the devices");
  return count;
}

int existingDevice(int id) {
  const int count = deviceCount();
  if (id < 0 || id >= count) {
    throw unavailable("there is no device " + to_string(id) + "; the last is device " +
                      to_string(count - 1));
  }
  return id;
}

int attributeOf(int id, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, id), "query the device");
  return value;
}

using Pool = std::unique_ptr<CUmemPoolHandle_st, decltype(&cudaMemPoolDestroy)>;

Pool createPool(int id) {
  if (attributeOf(id, cudaDevAttrMemoryPoolsSupported) == 0) {
    throw unavailable("the driver of device " + to_string(id) +
                      " has no stream-ordered memory pools, which ndops needs");
  }
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;  // which here means "does not migrate"
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = id;
  cudaMemPool_t handle = nullptr;
  check(cudaMemPoolCreate(&handle, &properties), "create a memory pool");
  Pool pool(handle, cudaMemPoolDestroy);
  // A pool over its threshold, which counts memory in use too, unmaps what is free at every wait,
  // and the next call pays to map it again. The driver still takes it back if the process needs it.
  uint64_t kept = UINT64_MAX;
  check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &kept),
        "configure the memory pool");
  return pool;
}

// Private, so that the settings of the default pool, which the caller may use, stay as they are.
// Never destroyed: an array may outlive every static object.
cudaMemPool_t poolOf(int id) {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, cudaMemPool_t>;
  const std::lock_guard lock(mutex);
  cudaMemPool_t& pool = pools[id];
  if (pool == nullptr) pool = createPool(id).release();
  return pool;
}

}  // namespace

void check(cudaError_t result, const char* action) {
  if (result == cudaSuccess) return;
  const std::string failure = std::string("cannot ") + action + ": " + cudaGetErrorString(result) +
                              " (" + cudaGetErrorName(result) + ")";
  switch (result) {
    case cudaErrorMemoryAllocation:
      throw Error(NDOPS_OUT_OF_MEMORY, std::string("CUDA: too little device memory to ") + action);
    case cudaErrorInsufficientDriver:
      throw unavailable(driverProblem());
    case cudaErrorNoDevice:
      throw unavailable("the driver finds no device; if there is one, check CUDA_VISIBLE_DEVICES");
    case cudaErrorInitializationError:
      throw unavailable(failure + "; the driver does not work in a child forked after its use");
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      throw unavailable(failure + "; build with --compute set to this device's compute capability");
    case cudaErrorStubLibrary:
    case cudaErrorCallRequiresNewerDriver:
    case cudaErrorDevicesUnavailable:
    case cudaErrorSystemNotReady:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      throw unavailable(failure);
    default:
      throw Error(NDOPS_KERNEL_FAILURE, "CUDA: " + failure);
  }
}

std::string describeDevices() {
  std::string lines;
  for (int id = 0, count = deviceCount(); id < count; ++id) {
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, id), "query the device");
    if (id > 0) lines += '\n';
    lines += "cuda:" + to_string(id) + " " + device.name + ", compute capability " +
             to_string(device.major) + "." + to_string(device.minor) + ", " +
             to_string(device.totalGlobalMem >> 20) + " MiB";
  }
  return lines;
}

DeviceScope::DeviceScope(int id) noexcept {
  int current = 0;
  result_ = cudaGetDevice(&current);
  if (result_ == cudaSuccess && current != id) {
    result_ = cudaSetDevice(id);
    previous_ = current;
  }
  if (result_ == cudaSuccess) result_ = cudaThreadExchangeStreamCaptureMode(&mode_);
}

// These hand back values that the runtime gave out, and a destructor has nobody to tell.
DeviceScope::~DeviceScope() {
  if (result_ == cudaSuccess) static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_));
  if (previous_ >= 0) static_cast<void>(cudaSetDevice(previous_));
}

Stream::Stream(const Device& device)
    : id_(existingDevice(device.id)),
      handle_(static_cast<cudaStream_t>(device.stream)),
      scope_(id_) {
  check(scope_.result(), "select the device");
}

int64_t Stream::maxBlocks() const {
  const int64_t worthwhile = 32 * attributeOf(id_, cudaDevAttrMultiProcessorCount);
  return std::min(worthwhile, ndops_cuda_limits.blocks);
}

std::shared_ptr<void> Stream::allocate(size_t bytes) const {
  void* data = nullptr;
  const cudaError_t result = cudaMallocFromPoolAsync(&data, bytes, poolOf(id_), handle_);
  if (result != cudaSuccess) check(result, ("allocate " + to_string(bytes) + " bytes").c_str());

  // A free fails when the device is lost, which the next call reports, or when the process ends.
  return {data, [id = id_, stream = handle_](void* block) {
            const DeviceScope scope(id);
            if (scope.result() == cudaSuccess) static_cast<void>(cudaFreeAsync(block, stream));
          }};
}

void Stream::clear(void* data, size_t bytes) const {
  check(cudaMemsetAsync(data, 0, bytes, handle_), "clear an array");
}

void Stream::copy(void* to, const void* from, size_t bytes) const {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, handle_), "copy an array");
}

void Stream::follow(cudaStream_t other) const {
  cudaEvent_t reached = nullptr;
  check(cudaEventCreateWithFlags(&reached, cudaEventDisableTiming), "create an event");
  // The runtime keeps a destroyed event until the work that it marks is done.
  const std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> owner(reached, cudaEventDestroy);
  check(cudaEventRecord(reached, other), "order two streams");
  check(cudaStreamWaitEvent(handle_, reached, 0), "order two streams");
}

void Stream::checkCanWait() const {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(handle_, &capture), "query the stream");
  if (capture != cudaStreamCaptureStatusNone) {
    throw Error(NDOPS_KERNEL_FAILURE,
                "CUDA: this call must wait for the device, which a stream cannot do during graph "
                "capture; where_fixed, select, zero_fraction and the counts never wait");
  }
}

void Stream::transfer(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) const {
  checkCanWait();
  check(cudaMemcpyAsync(to, from, bytes, direction, handle_), "copy between host and device");
  // An upload waits too: from pinned memory the copy would otherwise still be reading.
  check(cudaStreamSynchronize(handle_), "finish the stream's work");
}

}  // namespace nd4j::cuda
