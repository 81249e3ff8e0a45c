// The CUDA runtime, at its least forgiving. A stream runs nothing until it is waited for, and no
// stream follows another, so a missing wait or a wrong stream gives a wrong result. Fresh memory
// holds junk. Under AddressSanitizer a device's memory is poisoned except while that device works.
#include <cuda_runtime.h>

#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "tests_cuda/emulator/grid.h"
#include "tests_cuda/emulator/machine.h"
#include "tests_cuda/emulator/sectors.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(data, bytes)
#endif

using Work = std::function<void()>;

struct CUgraph_st {
  std::vector<Work> nodes;
  bool invalidated = false;
};

struct Queue {
  std::deque<Work> waiting;
  size_t done = 0;

  void runUpTo(size_t end) {
    while (done < end) {
      const Work work = std::move(waiting.front());
      waiting.pop_front();
      ++done;
      work();
    }
  }
  size_t end() const { return done + waiting.size(); }
};

struct CUevent_st {
  std::shared_ptr<Queue> queue;
  size_t end = 0;
};

struct CUstream_st {
  int device;
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  std::unique_ptr<CUgraph_st> capture = nullptr;
};

struct CUmemPoolHandle_st {
  int device;
};

namespace nd4j::emulator {
namespace {

constexpr std::align_val_t kAlignment{256};

struct Allocation {
  Allocation(size_t size, int id, bool captured);
  ~Allocation();

  void* data;
  size_t bytes;
  int device;
  bool ofGraph;
};

struct State {
  std::mutex mutex;
  Machine machine;
  Usage usage;
  CUstream_st defaultStreams[3] = {{0}, {1}, {2}};
  std::set<cudaStream_t> capturing;
  std::set<const Allocation*> live;
  std::map<void*, std::shared_ptr<Allocation>> unfreed;
};

State& state = *new State;  // arrays may outlive every static object
thread_local int currentDevice = 0;
thread_local cudaStreamCaptureMode captureMode = cudaStreamCaptureModeGlobal;

Allocation::Allocation(size_t size, int id, bool captured)
    : data(operator new(size, kAlignment)), bytes(size), device(id), ofGraph(captured) {
  ASAN_POISON_MEMORY_REGION(data, bytes);
  state.live.insert(this);
}

Allocation::~Allocation() {
  state.live.erase(this);
  operator delete(data, kAlignment);
}

/// Runs the body of the runtime's function `name`, unless the machine is set to fail it. The body
/// throws its error.
cudaError_t call(const char* name, const Work& body) {
  const std::lock_guard lock(state.mutex);
  Machine& machine = state.machine;
  if (machine.driverVersion < CUDART_VERSION) return cudaErrorInsufficientDriver;
  if (machine.devices == 0) return cudaErrorNoDevice;
  if (machine.failing == name && machine.spared-- == 0) {
    machine.failing.clear();
    return machine.failure;
  }
  try {
    body();
  } catch (cudaError_t error) {
    return error;
  }
  return cudaSuccess;
}

void require(bool condition, cudaError_t error) {
  if (!condition) throw error;
}

void requireDevice(int id) {
  require(id >= 0 && id < state.machine.devices, cudaErrorInvalidDevice);
}

/// For the calls that spoil every capture in progress, unless the thread's mode is relaxed.
void requireSafeFromCaptures() {
  if (captureMode == cudaStreamCaptureModeRelaxed) return;
  for (cudaStream_t stream : state.capturing) stream->capture->invalidated = true;
  require(state.capturing.empty(), cudaErrorStreamCaptureUnsupported);
}

CUstream_st& streamOf(cudaStream_t handle) {
  if (handle == nullptr) return state.defaultStreams[currentDevice];
  require(handle->device == currentDevice, cudaErrorInvalidResourceHandle);
  return *handle;
}

void enqueue(cudaStream_t handle, Work work) {
  CUstream_st& stream = streamOf(handle);
  if (stream.capture) return stream.capture->nodes.push_back(std::move(work));
  stream.queue->waiting.push_back(std::move(work));
}

void drain(CUstream_st& stream) {
  for (const Allocation* block : state.live) {
    if (block->device == stream.device) ASAN_UNPOISON_MEMORY_REGION(block->data, block->bytes);
  }
  stream.queue->runUpTo(stream.queue->end());
  for ([[maybe_unused]] const Allocation* block : state.live) {
    ASAN_POISON_MEMORY_REGION(block->data, block->bytes);
  }
}

bool isOnDevice(const void* address) {
  auto after = state.unfreed.upper_bound(const_cast<void*>(address));
  if (after == state.unfreed.begin()) return false;
  const Allocation& block = *(--after)->second;
  return address < static_cast<const char*>(block.data) + block.bytes;
}

}  // namespace

Machine& machine() { return state.machine; }
const Usage& usage() { return state.usage; }

bool isDeviceMemory(uintptr_t address) {
  for (const Allocation* block : state.live) {
    if (address - reinterpret_cast<uintptr_t>(block->data) < block->bytes) return true;
  }
  return false;
}

cudaError_t launch(const cudaLaunchConfig_t& config, Work thread) {
  return call("cudaLaunchKernelEx", [&] {
    require(config.gridDim.x > 0 && config.gridDim.x <= INT32_MAX, cudaErrorInvalidConfiguration);
    enqueue(config.stream, [config, body = std::move(thread)] {
      runGrid(config.gridDim.x, config.blockDim.x, body);
    });
    ++state.usage.launches;
  });
}

}  // namespace nd4j::emulator

using namespace nd4j::emulator;

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaErrorIllegalAddress ? "cudaErrorIllegalAddress" : "another cudaError_t";
}

const char* cudaGetErrorString(cudaError_t /*error*/) { return "an emulated error"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = state.machine.driverVersion;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call(__func__, [&] { *count = state.machine.devices; });
}

cudaError_t cudaGetDevice(int* id) {
  return call(__func__, [&] { *id = currentDevice; });
}

cudaError_t cudaSetDevice(int id) {
  return call(__func__, [&] {
    requireDevice(id);
    currentDevice = id;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int id) {
  return call(__func__, [&] {
    requireDevice(id);
    if (attribute == cudaDevAttrMultiProcessorCount) *value = id == 0 ? 1 : 16;
    if (attribute == cudaDevAttrMemoryPoolsSupported) *value = id != 2;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int id) {
  return call(__func__, [&] {
    requireDevice(id);
    *properties = {"Emulator", state.machine.memory, 9, 0};
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return call(__func__, [&] {
    requireSafeFromCaptures();
    requireDevice(properties->location.id);
    *pool = new CUmemPoolHandle_st{properties->location.id};
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return call(__func__, requireSafeFromCaptures);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return call(__func__, [&] { delete pool; });
}

cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return call(__func__, [&] {
    const bool captured = streamOf(stream).capture != nullptr;
    if (!captured) requireSafeFromCaptures();
    const size_t memory = state.machine.memory;
    require(bytes <= memory && state.usage.bytesHeld <= memory - bytes, cudaErrorMemoryAllocation);
    const auto block = std::make_shared<Allocation>(bytes, pool->device, captured);
    enqueue(stream, [block] { std::memset(block->data, 0xa5, block->bytes); });
    state.usage.bytesHeld += bytes;
    state.unfreed[block->data] = block;
    *data = block->data;
  });
}

cudaError_t cudaFreeAsync(void* data, cudaStream_t stream) {
  return call(__func__, [&] {
    const auto found = state.unfreed.find(data);
    require(found != state.unfreed.end(), cudaErrorInvalidValue);
    require(!streamOf(stream).capture || found->second->ofGraph, cudaErrorInvalidValue);
    enqueue(stream, [block = found->second] {});  // the memory goes when this is dropped
    state.usage.bytesHeld -= found->second->bytes;
    state.unfreed.erase(found);
  });
}

cudaError_t cudaMemsetAsync(void* data, int value, size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    require(isOnDevice(data), cudaErrorInvalidValue);
    enqueue(stream, [=] { std::memset(data, value, bytes); });
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind direction,
                            cudaStream_t stream) {
  return call(__func__, [&] {
    require(isOnDevice(to) == (direction != cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
    require(isOnDevice(from) == (direction != cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    enqueue(stream, [=] { std::memcpy(to, from, bytes); });
    if (direction == cudaMemcpyDeviceToHost) state.usage.bytesDownloaded += bytes;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call(__func__, [&] { *stream = new CUstream_st{currentDevice}; });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&] {
    drain(*stream);
    state.capturing.erase(stream);
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return call(__func__, [&] {
    CUstream_st& stream = streamOf(handle);
    if (stream.capture) stream.capture->invalidated = true;
    require(!stream.capture, cudaErrorStreamCaptureUnsupported);
    requireSafeFromCaptures();
    ++state.usage.waits;
    drain(stream);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return call(__func__, [&] { *event = new CUevent_st; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&] { *event = {streamOf(stream).queue, streamOf(stream).queue->end()}; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, [&] { delete event; });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return call(__func__,
              [&] { enqueue(stream, [mark = *event] { mark.queue->runUpTo(mark.end); }); });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return call(__func__, [&] {
    stream->capture = std::make_unique<CUgraph_st>();
    state.capturing.insert(stream);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call(__func__, [&] {
    state.capturing.erase(stream);
    auto captured = std::move(stream->capture);
    require(!captured->invalidated, cudaErrorStreamCaptureInvalidated);
    *graph = captured.release();
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call(__func__, [&] {
    *status =
        streamOf(stream).capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return call(__func__, [&] { std::swap(*mode, captureMode); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return call(__func__, [&] { *runnable = new CUgraph_st(*graph); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  return call(__func__, [&] {
    for (const Work& node : runnable->nodes) enqueue(stream, node);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call(__func__, [&] { delete graph; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) { return cudaGraphDestroy(runnable); }
