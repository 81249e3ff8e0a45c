// The native side of org.ndops.Checkpoint. A handle is the address of a Checkpoint on the heap.

#include "blas/jni/boundary.h"
#include "blas/jni/reply.h"

namespace nd4j::jni {

NDOPS_NATIVE(jlong, openCheckpoint)(JNIEnv* env, jclass, jbyteArray path) {
  return guarded(env, [&] { return reinterpret_cast<jlong>(new Checkpoint(textOf(env, path))); });
}

NDOPS_NATIVE(void, freeCheckpoint)(JNIEnv*, jclass, jlong handle) {
  delete &objectAt<Checkpoint>(handle);
}

NDOPS_NATIVE(jbyteArray, namesIn)(JNIEnv* env, jclass, jlong handle) {
  return guarded(env, [&] {
    Reply reply;
    reply << objectAt<Checkpoint>(handle).names();
    return bytesOf(env, reply.bytes());
  });
}

NDOPS_NATIVE(jbyteArray, describe)(JNIEnv* env, jclass, jlong handle, jbyteArray name) {
  return guarded(env, [&] {
    const auto [type, lengths] = objectAt<Checkpoint>(handle).shapeOf(textOf(env, name));
    Reply reply;
    reply << type << std::vector(lengths.begin(), lengths.end());
    return bytesOf(env, reply.bytes());
  });
}

NDOPS_NATIVE(jlongArray, load)(JNIEnv* env, jclass, jlong handle, jbyteArray name) {
  return guarded(
      env, [&] { return handOver(env, objectAt<Checkpoint>(handle).load(textOf(env, name))); });
}

}  // namespace nd4j::jni
