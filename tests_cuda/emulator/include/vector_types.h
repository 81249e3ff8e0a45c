// CUDA's type of 16 bytes, which a GPU loads and stores with one instruction.
#pragma once

struct alignas(16) uint4 {
  unsigned x, y, z, w;

  uint4(unsigned x0, unsigned y0, unsigned z0, unsigned w0) : x(x0), y(y0), z(z0), w(w0) {}
  uint4(const uint4& other) { *this = other; }

  // Volatile keeps the host's compiler from splitting the access, which would count as several.
  uint4& operator=(const uint4& other) {
    using Whole = unsigned __attribute__((vector_size(16), may_alias));
    const Whole value = *reinterpret_cast<const volatile Whole*>(&other);
    *reinterpret_cast<volatile Whole*>(this) = value;
    return *this;
  }
};
