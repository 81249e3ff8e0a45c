// What an op may ask of its call, through `block`.
#include <utility>

#include "core/overlap.h"
#include "core/refuse.h"
#include "registry/call.h"

namespace nd4j {

void Context::missing(Item item, size_t n, size_t given) {
  constexpr const char* kNouns[] = {"input", "output", "i argument", "t argument", "b argument"};
  const Nd4jStatus status = item == kInput    ? NDOPS_BAD_INPUT
                            : item == kOutput ? NDOPS_BAD_OUTPUT
                                              : NDOPS_BAD_ARGUMENTS;
  refuse(status, "needs ", kNouns[item], " ", n, " but has ", counted(given, kNouns[item]));
}

std::vector<int>* Context::getIArguments() {
  for (const int64_t argument : iArgs_) {
    if (!std::in_range<int>(argument)) {
      refuse(NDOPS_BAD_ARGUMENTS, "the i argument ", argument, " does not fit in 32 bits");
    }
  }
  Call& call = Call::of(*this);
  const std::lock_guard lock(call.copying_);
  return call.integers_ ? &*call.integers_ : &call.integers_.emplace(iArgs_.begin(), iArgs_.end());
}

std::vector<double>* Context::getTArguments() {
  Call& call = Call::of(*this);
  const std::lock_guard lock(call.copying_);
  return call.reals_ ? &*call.reals_ : &call.reals_.emplace(tArgs_.begin(), tArgs_.end());
}

bool Context::isInplace() const {
  if (outputs_.empty() || outputs_.size() > width()) return false;
  for (size_t n = 0; n < outputs_.size(); ++n) {
    if (!isSameView(*input(n), *output(n))) return false;
  }
  return true;
}

LaunchContext* Context::launchContext() { return &Call::of(*this).launch_; }

}  // namespace nd4j
