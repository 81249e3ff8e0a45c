// What a kernel's thread knows of its place, and how it meets the others. grid.cpp defines these.
#pragma once

#include <cstdint>

#include "vector_types.h"

struct dim3 {
  unsigned x = 1;
};

#pragma GCC visibility push(default)

extern dim3 threadIdx, blockIdx, gridDim;

void __syncthreads(int line = __builtin_LINE());  // NOLINT(bugprone-reserved-identifier)

namespace nd4j::emulator {
/// Waits for the warp, and returns the value that lane `source` gave.
uint64_t shuffle(unsigned mask, uint64_t value, unsigned source, int line);
}  // namespace nd4j::emulator

#pragma GCC visibility pop
