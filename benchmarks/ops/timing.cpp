// The native half of the benchmark: a loop around the C interface, which shows what Python adds to
// a call, and the plain read and copy that ops are held against.
#include <ndops.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_reduce.h>

#include <array>
#include <cstring>
#include <functional>

namespace {

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
uint64_t orOf(const uint64_t* words, size_t count) {
  uint64_t all = 0;
  for (size_t k = 0; k < count; ++k) all |= words[k];
  return all;
}

}  // namespace

extern "C" {

/// Each call allocates its outputs, and frees them.
NDOPS_API int repeat_evaluate(const char* op, const DLTensor* in, size_t n_in,
                              const ndops_args* args, size_t times) {
  std::array<DLManagedTensor*, 8> out{};
  for (; times > 0; --times) {
    size_t count = 0;
    if (const int status = ndops_evaluate(op, in, n_in, args, out.data(), out.size(), &count)) {
      return status;
    }
    for (size_t n = 0; n < count; ++n) out[n]->deleter(out[n]);
  }
  return NDOPS_OK;
}

/// Reads every byte once, on all threads, with the widest vectors that the processor has.
NDOPS_API uint64_t plain_read(const uint64_t* words, size_t count) {
  return tbb::parallel_reduce(
      tbb::blocked_range<size_t>(0, count / 8, 1 << 12), uint64_t{0},
      [&](const auto& lines, uint64_t all) {
        return all | orOf(words + 8 * lines.begin(), 8 * lines.size());
      },
      std::bit_or());
}

/// One memcpy on each thread. The C library stores past the caches when a copy is that large.
NDOPS_API void plain_copy(char* to, const char* from, size_t bytes) {
  tbb::parallel_for(
      tbb::blocked_range<size_t>(0, bytes),
      [&](const auto& part) { std::memcpy(to + part.begin(), from + part.begin(), part.size()); },
      tbb::static_partitioner());
}
}
