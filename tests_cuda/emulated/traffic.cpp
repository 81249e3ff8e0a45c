#include "tests_cuda/emulated/traffic.h"

#include <cuda_runtime.h>

#include "core/text.h"
#include "tests_cuda/emulator/sectors.h"

namespace nd4j::testing {

int64_t bytesIn(const NDArray& x) {
  auto bytes = static_cast<int64_t>(x.sizeOfT());
  for (int k = 0; k < x.rankOf(); ++k) bytes *= x.strides()[k] == 0 ? 1 : x.lengths()[k];
  return bytes;
}

void checkTraffic(int64_t needed, const std::function<void()>& work, double allowed) {
  const auto finish = [] { REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess); };
  finish();
  const std::optional<int64_t> sectors = emulator::sectorsOf([&] {
    work();
    finish();
  });
  if (!sectors) return skip("sectors are counted under Clang, and under GCC without sanitizers");
  const double ratio = static_cast<double>(*sectors * emulator::kSectorBytes) / needed;
  CHECK(ratio >= 1);
  CHECK(ratio <= allowed);
}

void checkTraffic(const char* name, const std::vector<Twin>& inputs, const List<int64_t>& iArgs,
                  const Budget& budget) {
  std::string call = name;
  int64_t needed = budget.extra;
  ops::DeclarableOp::Inputs onHost;
  for (const Twin& input : inputs) {
    const NDArray& x = input.device;
    call += text(" ", nameOf(x.dataType()), x.lengths(), x.strides(), "+",
                 reinterpret_cast<uintptr_t>(x.buffer()) % emulator::kSectorBytes);
    needed += bytesIn(x);
    onHost.push_back(&input.host);
  }
  const ResultSet outputs = op(name).evaluate(onHost, {}, iArgs);
  for (size_t i = 0; i < outputs.size(); ++i) needed += bytesIn(*outputs.at(i));
  INFO(text(call, " ", iArgs));
  checkTraffic(needed, [&] { checkAgrees(name, inputs, iArgs); });
}

}  // namespace nd4j::testing
