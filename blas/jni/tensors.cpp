// The native side of org.ndops.Tensor: making, freeing, moving and reading arrays.

#include <algorithm>

#include "blas/jni/java_array.h"

namespace nd4j::jni {
namespace {

Dims dimsOf(JNIEnv* env, jlongArray array) {
  const auto longs = longsOf(env, array);
  return {longs.begin(), longs.size()};
}

NDArray rowMajorOnHost(const NDArray& array) {
  return array.device().kind == Device::CPU && array.isContiguous() ? array : array.to({});
}

bool needsConverting(DataType from, DataType to) { return from != to || to == BOOL; }

void convertRun(const char* from, DataType fromType, char* to, DataType toType, int64_t count) {
  const size_t fromWidth = sizeOf(fromType);
  const size_t toWidth = sizeOf(toType);
  if (fromType != toType) {
    for (int64_t i = 0; i < count; ++i) {
      detail::convert(from + i * fromWidth, fromType, to + i * toWidth, toType);
    }
  } else {  // any nonzero byte is true here, but a Java boolean must be 0 or 1
    std::transform(from, from + count, to, [](char byte) { return byte != 0; });
  }
}

}  // namespace

NDOPS_NATIVE(jlongArray, zeros)(JNIEnv* env, jclass, jint type, jlongArray shape) {
  return guarded(env, [&] {
    return handOver(env, NDArray(Shape{static_cast<DataType>(type), dimsOf(env, shape)}));
  });
}

NDOPS_NATIVE(jlongArray, copyOf)(JNIEnv* env, jclass, jarray values, jint type, jlongArray shape) {
  return guarded(env, [&] {
    NDArray array(Shape{static_cast<DataType>(type), dimsOf(env, shape)});
    const size_t width = sizeOf(array.dataType());
    auto* to = static_cast<char*>(array.buffer());
    const JavaArray from(env, values, type);
    from.forEachSlice(0, array.lengthOf(), [&](int64_t first, int64_t count) {
      from.read(first, count, to + first * width);
    });
    return handOver(env, std::move(array));
  });
}

NDOPS_NATIVE(jlong, addressOf)(JNIEnv* env, jclass, jobject buffer) {
  return reinterpret_cast<jlong>(env->GetDirectBufferAddress(buffer));
}

NDOPS_NATIVE(jlongArray, view)
(JNIEnv* env, jclass, jlong address, jint type, jlongArray shape, jlongArray strides) {
  return guarded(env, [&] {
    auto* data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    return handOver(
        env, NDArray(data, static_cast<DataType>(type), dimsOf(env, shape), dimsOf(env, strides)));
  });
}

NDOPS_NATIVE(jlongArray, copyTo)(JNIEnv* env, jclass, jlong handle, jint cudaDevice) {
  return guarded(env, [&] {
    const Device device = cudaDevice < 0 ? Device{} : Device{Device::CUDA, cudaDevice};
    return handOver(env, arrayOf(handle).to(device));
  });
}

NDOPS_NATIVE(void, free)(JNIEnv*, jclass, jlong handle) { delete &arrayOf(handle); }

NDOPS_NATIVE(jdouble, doubleAt)(JNIEnv* env, jclass, jlong handle, jlong index) {
  return guarded(env, [&] { return arrayOf(handle).e<jdouble>(index); });
}

NDOPS_NATIVE(jlong, longAt)(JNIEnv* env, jclass, jlong handle, jlong index) {
  return guarded(env, [&] { return arrayOf(handle).e<jlong>(index); });
}

NDOPS_NATIVE(void, fillArray)(JNIEnv* env, jclass, jlong handle, jarray values, jint type) {
  guarded(env, [&] {
    const NDArray array = rowMajorOnHost(arrayOf(handle));
    if (array.isEmpty()) return;
    const auto* from = static_cast<const char*>(array.buffer());
    const DataType fromType = array.dataType();
    const JavaArray to(env, values, type);
    alignas(64) char slice[JavaArray::kSliceBytes];
    to.forEachSlice(0, array.lengthOf(), [&](int64_t first, int64_t count) {
      const char* run = from + first * sizeOf(fromType);
      if (!needsConverting(fromType, to.type())) return to.write(first, count, run);
      convertRun(run, fromType, slice, to.type(), count);
      to.write(first, count, slice);
    });
  });
}

NDOPS_NATIVE(jobject, window)(JNIEnv* env, jclass, jlong handle, jlong offset, jint bytes) {
  return guarded(env, [&] {
    const NDArray& array = arrayOf(handle);
    if (array.device().kind != Device::CPU || !array.isContiguous()) {
      throw Error(NDOPS_BAD_INPUT,
                  "read and write need a row-major tensor on the CPU; toCpu() makes such a copy");
    }
    return env->NewDirectByteBuffer(static_cast<char*>(array.buffer()) + offset, bytes);
  });
}

}  // namespace nd4j::jni
