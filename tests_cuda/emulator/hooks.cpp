// What the compiler calls ahead of each load and store in the emulated module. These are hidden in
// the module, so that a sanitizer's functions of the same names do not take their place.
#include "tests_cuda/emulator/sectors.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the compilers'.

#define NDOPS_HOOK(name, bytes, ...)                                         \
  extern "C" void name(uintptr_t address __VA_OPT__(, ) __VA_ARGS__) {       \
    if (!nd4j::emulator::countingSectors) return;                            \
    nd4j::emulator::noteAccess(__builtin_return_address(0), address, bytes); \
  }

#ifdef __clang__
#define NDOPS_HOOKS(bytes)                       \
  NDOPS_HOOK(__sanitizer_cov_load##bytes, bytes) \
  NDOPS_HOOK(__sanitizer_cov_store##bytes, bytes)
#else
#define NDOPS_HOOKS(bytes)                        \
  NDOPS_HOOK(__asan_load##bytes##_noabort, bytes) \
  NDOPS_HOOK(__asan_store##bytes##_noabort, bytes)

NDOPS_HOOK(__asan_loadN_noabort, bytes, size_t bytes)
NDOPS_HOOK(__asan_storeN_noabort, bytes, size_t bytes)
extern "C" void __asan_handle_no_return() {}
#endif

NDOPS_HOOKS(1)
NDOPS_HOOKS(2)
NDOPS_HOOKS(4)
NDOPS_HOOKS(8)
NDOPS_HOOKS(16)

// NOLINTEND(bugprone-reserved-identifier)
