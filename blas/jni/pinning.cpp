#include "blas/jni/pinning.h"

#include <atomic>
#include <chrono>

namespace nd4j::jni {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A collection that has waited runs within the release of the array, which otherwise takes well
/// under a microsecond. To mistake another delay for one costs only speed.
constexpr auto kShortestCollection = 20us;

constexpr Clock::time_point kWhileInUse = Clock::time_point::max();
constinit std::atomic<Clock::time_point> allowedFrom{};

}  // namespace

PinnedArray::PinnedArray(JNIEnv* env, jarray array) : env_(env), array_(array) {
  Clock::time_point from = allowedFrom;
  if (Clock::now() < from || !allowedFrom.compare_exchange_strong(from, kWhileInUse)) return;
  data_ = static_cast<char*>(env->GetPrimitiveArrayCritical(array, nullptr));
  if (data_ == nullptr) allowedFrom = from;
}

PinnedArray::~PinnedArray() {
  if (data_ == nullptr) return;
  const Clock::time_point start = Clock::now();
  env_->ReleasePrimitiveArrayCritical(array_, data_, JNI_ABORT);
  const Clock::time_point end = Clock::now();
  // Where collections are long, so is an allocation that loses several races for what they free.
  allowedFrom = end - start < kShortestCollection ? end : end + 1s + 20 * (end - start);
}

}  // namespace nd4j::jni
