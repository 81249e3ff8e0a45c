// Reads a Java array in place, which is twice as fast as copying it, but only while that is safe.
//
// A pinned array holds back the garbage collector. HotSpot throws OutOfMemoryError in a thread that
// finds it held back four times within one allocation, however briefly (see the JVM's option
// GCLockerRetryAllocationCount). So one thread pins at a time, and once a collection has had to
// wait, none does until that allocation is long past.
#pragma once

#include "blas/jni/boundary.h"

namespace nd4j::jni {

/// No JNI function may be called while one of these holds an array.
class PinnedArray {
 public:
  PinnedArray(JNIEnv* env, jarray array);
  ~PinnedArray();
  PinnedArray(const PinnedArray&) = delete;
  PinnedArray& operator=(const PinnedArray&) = delete;

  /// For reading only. Null if the array may not be pinned now.
  char* data() const { return data_; }

 private:
  JNIEnv* env_;
  jarray array_;
  char* data_ = nullptr;
};

}  // namespace nd4j::jni
