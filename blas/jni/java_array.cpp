#include "blas/jni/java_array.h"

namespace nd4j::jni {
namespace {

/// Calls `use` with the two functions of JNI that copy from and to an array of that type.
template <class Use>
void withCopiers(DataType type, const Use& use) {
  switch (type) {
    case BOOL:
      return use(&JNIEnv::GetBooleanArrayRegion, &JNIEnv::SetBooleanArrayRegion);
    case INT8:
      return use(&JNIEnv::GetByteArrayRegion, &JNIEnv::SetByteArrayRegion);
    case INT16:
      return use(&JNIEnv::GetShortArrayRegion, &JNIEnv::SetShortArrayRegion);
    case UINT16:
      return use(&JNIEnv::GetCharArrayRegion, &JNIEnv::SetCharArrayRegion);
    case INT32:
      return use(&JNIEnv::GetIntArrayRegion, &JNIEnv::SetIntArrayRegion);
    case INT64:
      return use(&JNIEnv::GetLongArrayRegion, &JNIEnv::SetLongArrayRegion);
    case FLOAT32:
      return use(&JNIEnv::GetFloatArrayRegion, &JNIEnv::SetFloatArrayRegion);
    case DOUBLE:
      return use(&JNIEnv::GetDoubleArrayRegion, &JNIEnv::SetDoubleArrayRegion);
    default:
      throw Error(NDOPS_BAD_INPUT, "Java has no array of this type");
  }
}

template <class Array, class Element, class Memory>
void copy(JNIEnv* env, void (JNIEnv::*copier)(Array, jsize, jsize, Element*), jarray array,
          int64_t first, int64_t count, Memory* memory) {
  (env->*copier)(static_cast<Array>(array), static_cast<jsize>(first), static_cast<jsize>(count),
                 static_cast<Element*>(memory));
}

}  // namespace

void JavaArray::read(int64_t first, int64_t count, void* to) const {
  withCopiers(type_, [&](auto get, auto /*set*/) { copy(env_, get, array_, first, count, to); });
}

void JavaArray::write(int64_t first, int64_t count, const void* from) const {
  withCopiers(type_, [&](auto /*get*/, auto set) { copy(env_, set, array_, first, count, from); });
}

}  // namespace nd4j::jni
