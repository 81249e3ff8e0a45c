// What the emulated runtime's functions share.
#pragma once

#include <cuda_runtime.h>

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "tests_cuda/emulator/machine.h"

namespace nd4j::emulator {
using Work = std::function<void()>;
}  // namespace nd4j::emulator

struct CUgraph_st {
  std::vector<nd4j::emulator::Work> nodes;
  std::vector<std::shared_ptr<void>> userObjects;
  bool invalidated = false;
};

/// Its place in State::streams outlasts it, so that the use of a destroyed one is found.
struct CUstream_st {
  int device = 0;
  bool blocking = true;  ///< Whether, on a real device, the default stream would wait for it.
  bool destroyed = false;
  std::deque<nd4j::emulator::Work> waiting{};
  size_t done = 0;
  std::shared_ptr<CUgraph_st> capture = nullptr;

  size_t end() const { return done + waiting.size(); }
  void runUpTo(size_t position);
};

namespace nd4j::emulator {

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
  std::deque<CUstream_st> streams{{0}, {1}, {2}};  ///< It starts with each device's default one.
  std::set<cudaStream_t> capturing;
  std::set<const Allocation*> live;
  std::map<void*, std::shared_ptr<Allocation>> unfreed;
};

extern State& state;
extern thread_local constinit int currentDevice;

/// Runs the body of the runtime's function `name`, unless the machine is set to fail it. The body
/// throws its error.
cudaError_t call(const char* name, const Work& body);
void require(bool condition, cudaError_t error);

/// For the calls that spoil every capture in progress, unless the thread's mode is relaxed.
void requireSafeFromCaptures();

/// Ends the process if the stream has been destroyed, as the real runtime may.
CUstream_st& streamOf(cudaStream_t handle);
void enqueue(cudaStream_t handle, Work work);
/// Runs all that waits on the stream.
void drain(CUstream_st& stream);

}  // namespace nd4j::emulator
