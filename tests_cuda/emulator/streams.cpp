// Streams, events and graphs. A stream runs nothing until it is waited for, and follows no other
// unless an event says so. So a missing wait or a wrong stream gives a wrong result.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests_cuda/emulator/state.h"

using namespace nd4j::emulator;

struct CUevent_st {
  CUstream_st* stream = nullptr;
  size_t end = 0;
  CUgraph_st* capture = nullptr;
};

struct CUuserObject_st {
  std::shared_ptr<void> held;
};

void CUstream_st::runUpTo(size_t position) {
  while (done < position) {
    const Work work = std::move(waiting.front());
    waiting.pop_front();
    ++done;
    work();
  }
}

namespace {

thread_local cudaStreamCaptureMode captureMode = cudaStreamCaptureModeGlobal;
char specialHandles[2];

bool isDefault(cudaStream_t handle) { return handle == nullptr || handle == cudaStreamLegacy; }

/// Fails the call, and spoils the captures in progress that `isSpoilt` picks, if there are any.
void spoil(const std::function<bool(cudaStream_t)>& isSpoilt, cudaError_t error) {
  bool any = false;
  for (cudaStream_t stream : state.capturing) {
    if (isSpoilt(stream)) any = stream->capture->invalidated = true;
  }
  require(!any, error);
}

CUstream_st& uncaptured(cudaStream_t handle) {
  CUstream_st& stream = streamOf(handle);
  spoil([&](cudaStream_t other) { return other == &stream; }, cudaErrorStreamCaptureUnsupported);
  return stream;
}

bool blocksDefaultStream(cudaStream_t stream) {
  return stream->blocking && stream->device == currentDevice;
}

cudaStreamCaptureStatus captureStatusOf(cudaStream_t handle) {
  require(!isDefault(handle) || std::ranges::none_of(state.capturing, blocksDefaultStream),
          cudaErrorStreamCaptureImplicit);
  const auto& capture = streamOf(handle).capture;
  if (!capture) return cudaStreamCaptureStatusNone;
  return capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

}  // namespace

CUstream_st* const cudaStreamLegacy = reinterpret_cast<cudaStream_t>(&specialHandles[0]);
CUstream_st* const cudaStreamPerThread = reinterpret_cast<cudaStream_t>(&specialHandles[1]);

namespace nd4j::emulator {

void requireSafeFromCaptures() {
  spoil([](cudaStream_t) { return captureMode != cudaStreamCaptureModeRelaxed; },
        cudaErrorStreamCaptureUnsupported);
}

CUstream_st& streamOf(cudaStream_t handle) {
  if (isDefault(handle)) return state.streams[currentDevice];
  if (handle == cudaStreamPerThread) {
    thread_local cudaStream_t own[3] = {};
    if (own[currentDevice] == nullptr)
      own[currentDevice] = &state.streams.emplace_back(CUstream_st{currentDevice});
    return *own[currentDevice];
  }
  if (handle->destroyed) {
    std::fputs("A destroyed stream was used\n", stderr);
    std::abort();
  }
  require(handle->device == currentDevice, cudaErrorInvalidResourceHandle);
  return *handle;
}

void enqueue(cudaStream_t handle, Work work) {
  if (isDefault(handle)) spoil(blocksDefaultStream, cudaErrorStreamCaptureImplicit);
  CUstream_st& stream = streamOf(handle);
  if (stream.capture) return stream.capture->nodes.push_back(std::move(work));
  stream.waiting.push_back(std::move(work));
}

}  // namespace nd4j::emulator

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call(__func__, [&] {
    *stream =
        &state.streams.emplace_back(CUstream_st{currentDevice, flags != cudaStreamNonBlocking});
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&] {
    drain(*stream);
    state.capturing.erase(stream);
    stream->destroyed = true;
  });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* number) {
  return call(__func__, [&] { *number = reinterpret_cast<uintptr_t>(&uncaptured(stream)); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return call(__func__, [&] {
    CUstream_st& stream = uncaptured(handle);
    requireSafeFromCaptures();
    ++state.usage.waits;
    drain(stream);
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call(__func__, [&] {
    spoil([](cudaStream_t stream) { return stream->device == currentDevice; },
          cudaErrorStreamCaptureUnsupported);
    ++state.usage.waits;
    for (CUstream_st& stream : state.streams) {
      if (stream.device == currentDevice) drain(stream);
    }
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return call(__func__, [&] { *event = new CUevent_st; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return call(__func__, [&] {
    if (isDefault(handle)) spoil(blocksDefaultStream, cudaErrorStreamCaptureImplicit);
    CUstream_st& stream = streamOf(handle);
    *event = {&stream, stream.end(), stream.capture.get()};
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, [&] { delete event; });
}

// A stream that waits for a captured event joins the capture. The graph is one list in the order of
// the calls, so within it every wait is met.
cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  return call(__func__, [&] {
    CUstream_st& stream = streamOf(handle);
    spoil(
        [&](cudaStream_t each) { return each == &stream && each->capture.get() != event->capture; },
        cudaErrorStreamCaptureIsolation);
    if (event->capture == nullptr) {
      return enqueue(handle, [mark = *event] { mark.stream->runUpTo(mark.end); });
    }
    require(!isDefault(handle), cudaErrorStreamCaptureImplicit);
    stream.capture = event->stream->capture;
    state.capturing.insert(&stream);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return call(__func__, [&] {
    stream->capture = std::make_shared<CUgraph_st>();
    state.capturing.insert(stream);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call(__func__, [&] {
    const std::shared_ptr<CUgraph_st> captured = stream->capture;
    for (CUstream_st& each : state.streams) {
      if (each.capture != captured) continue;
      each.capture = nullptr;
      state.capturing.erase(&each);
    }
    require(!captured->invalidated, cudaErrorStreamCaptureInvalidated);
    *graph = new CUgraph_st(*captured);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call(__func__, [&] { *status = captureStatusOf(stream); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* /*number*/, cudaGraph_t* graph) {
  return call(__func__, [&] {
    *status = captureStatusOf(stream);
    *graph = streamOf(stream).capture.get();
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
    enqueue(stream, [kept = runnable->userObjects] {});
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call(__func__, [&] { delete graph; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) { return cudaGraphDestroy(runnable); }

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* /*nodes*/, size_t* count) {
  return call(__func__, [&] { *count = graph->nodes.size(); });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* held, void (*destroy)(void*),
                                 unsigned /*references*/, unsigned /*flags*/) {
  return call(__func__, [&] { *object = new CUuserObject_st{{held, destroy}}; });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned /*references*/) {
  return call(__func__, [&] { delete object; });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                      unsigned /*references*/, unsigned /*flags*/) {
  return call(__func__, [&] { graph->userObjects.push_back(object->held); });
}
