// The native side of org.ndops.Report. Java gets a copy of everything, so it has nothing to close.

#include <bit>

#include "blas/jni/boundary.h"
#include "blas/jni/reply.h"

namespace nd4j::jni {
namespace {

/// The engine calls it only on the caller's thread, which is the one that `env` belongs to.
Report::Progress untilInterrupted(JNIEnv* env, jclass native) {
  jmethodID isInterrupted = checked(env->GetStaticMethodID(native, "isInterrupted", "()Z"));
  return [=](uint64_t /*done*/, uint64_t /*total*/) {
    const bool goesOn = env->CallStaticBooleanMethod(native, isInterrupted) == JNI_FALSE;
    if (env->ExceptionCheck()) throw PendingException();
    return goesOn;
  };
}

jbyteArray replyOf(JNIEnv* env, const Report& report) {
  Reply reply;
  reply << static_cast<int64_t>(report.size());
  for (size_t n = 0; n < report.size(); ++n) reply << report.at(n);
  reply << std::bit_cast<int64_t>(report.zeroFraction()) << report.passed() << report.messages()
        << report.json() << report.html();
  return bytesOf(env, reply.bytes());
}

}  // namespace

NDOPS_NATIVE(jbyteArray, reportOnPaths)
(JNIEnv* env, jclass native, jobjectArray paths, jobjectArray flags) {
  return guarded(env, [&] {
    return replyOf(env, Report::ofPaths(textsOf(env, paths), textsOf(env, flags),
                                        untilInterrupted(env, native)));
  });
}

NDOPS_NATIVE(jbyteArray, reportOnArrays)
(JNIEnv* env, jclass native, jobjectArray names, jlongArray handles, jobjectArray flags) {
  return guarded(env, [&] {
    const auto addresses = longsOf(env, handles);
    std::vector<std::pair<std::string, NDArray>> arrays;
    for (std::string& name : textsOf(env, names)) {
      arrays.emplace_back(std::move(name), arrayOf(addresses[arrays.size()]));
    }
    return replyOf(env,
                   Report::ofArrays(arrays, textsOf(env, flags), untilInterrupted(env, native)));
  });
}

}  // namespace nd4j::jni
