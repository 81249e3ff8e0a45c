#include "loops/one_stream.h"

#include <algorithm>

#include "core/views.h"

namespace nd4j {

OneStream::OneStream(const Device& device)
    : memory_(memoryOf(device)), device_(device), current_(memory_.makeCurrent(device)) {}

OneStream::~OneStream() {
  while (!joined_.empty()) {
    try {
      leave();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report.
    }
  }
}

NDArray& OneStream::joinOther(const NDArray& array) {
  void* const stream = array.device().stream;
  if (std::ranges::count(joined_, stream) == 0 && memory_.order(array.device(), device_)) {
    joined_.push_back(stream);
  }
  return views_.emplace_back(ArrayAccess::onStream(array, device_.stream));
}

void OneStream::leave() {
  while (!joined_.empty()) {
    const Device other{device_.kind, device_.id, joined_.back()};
    joined_.pop_back();
    memory_.order(device_, other);
  }
}

void copyOnDevice(const NDArray& from, const NDArray& to) {
  const Memory& memory = memoryOf(to.device());
  if (from.device().stream == to.device().stream) return memory.copy(from, to);
  OneStream stream(to.device());
  memory.copy(*stream.join(&from), to);
  stream.leave();
}

}  // namespace nd4j
