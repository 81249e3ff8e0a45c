// The engine's storage, answered by an org.ndops.internal.Storage.
#pragma once

#include <jni.h>

#include <memory>

#include "checkpoint/storage.h"

namespace nd4j::jni {

/// For this thread, until the native method returns. A DamagedFileException becomes a Refusal. Any
/// other exception stays pending, and a PendingException ends the engine's work.
std::shared_ptr<checkpoint::Storage> javaStorage(JNIEnv* env, jobject storage);

}  // namespace nd4j::jni
