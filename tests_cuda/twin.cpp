#include "tests_cuda/twin.h"

#include <algorithm>
#include <cstring>

namespace nd4j::testing {
namespace {

uint64_t scrambled(uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
  return x ^ x >> 32;
}

// Each array gets its own stretch of one random sequence.
uint64_t nextSalt() {
  static uint64_t arrays = 0;
  return ++arrays << 40;
}

std::vector<int64_t> vectorOf(const Dims& dims) { return {dims.begin(), dims.end()}; }

}  // namespace

Pattern withDensity(double density) {
  return [salt = nextSalt(), density](int64_t i) {
    return static_cast<double>(scrambled(salt + i) >> 11) < density * 0x1p53;
  };
}

Twin twinOf(DataType type, const View& view, const Pattern& pattern, const Device& device) {
  int64_t below = 0;
  int64_t span = 1;
  for (size_t k = 0; k < view.lengths.size(); ++k) {
    if (view.strides.empty()) {
      span *= view.lengths[k];
    } else {
      const int64_t reach = (view.lengths[k] - 1) * view.strides[k];
      below += std::max<int64_t>(-reach, 0);
      span += std::abs(reach);
    }
  }
  const auto width = static_cast<int64_t>(sizeOf(type));
  const NDArray memory(Shape{UINT8, {view.shift + span * width}});
  auto* bytes = static_cast<char*>(memory.buffer());
  std::fill_n(bytes, view.shift, 0x55);
  const uint64_t salt = nextSalt();
  for (int64_t i = 0; i < span; ++i) {
    if (!pattern(i)) continue;
    const uint64_t bits[] = {scrambled(salt + i) | 1, scrambled(salt - i)};
    std::memcpy(bytes + view.shift + i * width, bits, width);
  }
  const auto viewOf = [&](const NDArray& owner) {
    return NDArray(static_cast<char*>(owner.buffer()) + view.shift + below * width, type,
                   view.lengths, view.strides, owner.device(), std::make_shared<NDArray>(owner));
  };
  return {viewOf(memory), viewOf(memory.to(device))};
}

Twin twinOf(DataType type, const View& view, double density) {
  return twinOf(type, view, withDensity(density), subject().device);
}

std::vector<Device> devices() {
  std::vector<Device> found{subject().device};
  const char* lines = nullptr;
  REQUIRE(ndops_backend("cuda", &lines) == NDOPS_OK);
  if (std::strchr(lines, '\n') != nullptr) found.push_back({Device::CUDA, 1});
  return found;
}

std::vector<uint8_t> bytesOf(const NDArray& x) {
  const NDArray copy = x.to({});
  const auto* bytes = static_cast<const uint8_t*>(copy.buffer());
  return {bytes, bytes + copy.lengthOf() * copy.sizeOfT()};
}

void checkSame(const NDArray& got, const NDArray& expected) {
  REQUIRE(got.dataType() == expected.dataType());
  REQUIRE(vectorOf(got.lengths()) == vectorOf(expected.lengths()));
  const auto ours = bytesOf(got);
  const auto theirs = bytesOf(expected);
  if (ours != theirs) {
    FAIL("the first wrong element is number "
         << (std::ranges::mismatch(ours, theirs).in1 - ours.begin()) / got.sizeOfT());
  }
}

void checkAgrees(const char* name, const std::vector<Twin>& inputs, const List<int64_t>& iArgs,
                 const List<double>& tArgs) {
  const NDArray& first = inputs[0].device;
  CAPTURE(name, nameOf(first.dataType()), vectorOf(first.lengths()), vectorOf(first.strides()),
          first.buffer(), first.device().id, vectorOf(iArgs));
  ops::DeclarableOp::Inputs onHost;
  ops::DeclarableOp::Inputs onDevice;
  for (const Twin& input : inputs) {
    onHost.push_back(&input.host);
    onDevice.push_back(&input.device);
  }
  const ResultSet expected = op(name).evaluate(onHost, tArgs, iArgs);
  const ResultSet got = op(name).evaluate(onDevice, tArgs, iArgs);
  REQUIRE(expected.message().empty());
  INFO(got.message());
  REQUIRE(got.status() == NDOPS_OK);
  REQUIRE(got.size() == expected.size());
  for (size_t i = 0; i < got.size(); ++i) {
    REQUIRE(got.at(i)->device().kind == Device::CUDA);
    checkSame(*got.at(i), *expected.at(i));
  }
}

}  // namespace nd4j::testing
