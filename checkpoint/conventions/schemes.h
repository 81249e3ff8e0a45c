// The conventions. Each is given a tensor, and returns whether it has taken that for a part of one
// of its weights.
#pragma once

#include "checkpoint/conventions/pool.h"

namespace nd4j::checkpoint {

using Scheme = bool (*)(Pool& pool, const Tensor& tensor);

// pruned.cpp
bool joinMask(Pool& pool, const Tensor& tensor);
bool joinBitmask(Pool& pool, const Tensor& tensor);

// scaled_bytes.cpp
bool joinScaledBytes(Pool& pool, const Tensor& tensor);
bool joinMicroscaled(Pool& pool, const Tensor& tensor);
bool skipUnknownScheme(Pool& pool, const Tensor& tensor);

// packed_words.cpp
bool joinCompressed(Pool& pool, const Tensor& tensor);
bool joinGptqOrAwq(Pool& pool, const Tensor& tensor);
bool joinMlx(Pool& pool, const Tensor& tensor);

// bitsandbytes.cpp
bool joinFourBit(Pool& pool, const Tensor& tensor);
bool joinEightBit(Pool& pool, const Tensor& tensor);

}  // namespace nd4j::checkpoint
