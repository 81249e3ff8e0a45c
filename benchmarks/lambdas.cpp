// An elementwise op written with applyLambda, beside a copy of the same bytes on the same threads.
// It is compiled as a plug-in usually is: at -O2, for the oldest processor of its family.
#include <ops/declarable/CustomOperations.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>

namespace sd::ops {

DECLARE_OP(leaky, 1, 1, true);

template <class T>
static void leak(const NDArray& x, NDArray& out) {
  x.applyLambda<T>(
      LAMBDA_T(value) { return std::max<T>(value, value * static_cast<T>(0.125)); }, out);
}

OP_IMPL(leaky, 1, 1, true) {
  BUILD_SINGLE_SELECTOR(INPUT_VARIABLE(0)->dataType(), leak,
                        (*INPUT_VARIABLE(0), *OUTPUT_VARIABLE(0)), SD_FLOAT_TYPES);
  return Status::OK;
}

}  // namespace sd::ops

namespace {

struct Contender {
  const char* name;
  std::function<void()> work;
  std::vector<double> seconds{};

  double median() {
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
  }
};

void copy(const sd::NDArray& from, const sd::NDArray& to) {
  auto part = PRAGMA_THREADS_FOR {
    std::memcpy(to.bufferAsT<float>() + start, from.bufferAsT<float>() + start, 4 * (stop - start));
  };
  samediff::Threads::parallel_for(part, 0, from.lengthOf());
}

void require(const sd::Status& status) {
  if (!status.ok()) throw sd::Error(status.status(), status.message());
}

}  // namespace

int main() try {
  sd::NDArray x(sd::Shape{sd::FLOAT32, {1 << 12, 1 << 13}});
  std::generate_n(x.bufferAsT<float>(), x.lengthOf(), [bits = 1U]() mutable {
    return static_cast<float>(static_cast<int>(bits = bits * 1664525 + 1013904223));
  });
  sd::NDArray out = x.dup();
  sd::NDArray own = x.dup();
  const sd::NDArray turned = x.reshape('c', {1 << 13, 1 << 12}).transpose();
  sd::NDArray narrow = x.cast(sd::BFLOAT16);
  const sd::ops::leaky op;

  Contender contenders[] = {
      {"A threaded memcpy", [&] { copy(x, out); }},
      {"The op, into the caller's array", [&] { require(op.execute({&x}, {&out})); }},
      {"The op, into a new array", [&] { require(op.evaluate({&x})); }},
      {"The op, in place", [&] { require(op.execute({&own}, {&own})); }},
      {"The op, on a transposed view", [&] { require(op.execute({&turned}, {&out})); }},
      {"assign to bfloat16", [&] { narrow.assign(x); }},
  };
  for (int round = 0; round < 21; ++round) {
    for (Contender& contender : contenders) {
      const auto start = std::chrono::steady_clock::now();
      contender.work();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      contender.seconds.push_back(taken.count());
    }
  }
  std::printf("| On 2^25 float32 | ms | Share of the copy's speed |\n| --- | --: | --: |\n");
  for (Contender& contender : contenders) {
    std::printf("| %s | %.1f | %.0f%% |\n", contender.name, 1e3 * contender.median(),
                100 * contenders[0].median() / contender.median());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
