#include "report/heat_map.h"

#include <algorithm>
#include <cmath>

namespace nd4j::report {
namespace {

uint8_t levelOf(int64_t part, int64_t whole) {
  const double share = static_cast<double>(part) / static_cast<double>(whole);
  return std::clamp<int>(std::lround(share * HeatMap::kFull), part > 0,
                         HeatMap::kFull - (part < whole));
}

// Takes `levels` as [any, length, inner], and halves the middle axis.
void halve(std::vector<uint8_t>& levels, size_t length, size_t inner) {
  std::vector<uint8_t> halved;
  for (size_t start = 0; start < levels.size(); start += length * inner) {
    for (size_t at = 0; at < length; at += 2) {
      const uint8_t* first = &levels[start + at * inner];
      const uint8_t* second = at + 1 < length ? first + inner : first;
      for (size_t k = 0; k < inner; ++k) {
        halved.push_back(levelOf(first[k] + second[k], 2 * HeatMap::kFull));
      }
    }
  }
  levels = std::move(halved);
}

}  // namespace

HeatMap::HeatMap(const Grid& grid, const std::vector<int64_t>& shape) {
  std::ranges::copy(grid.cell, cell);
  int64_t depth = 1;
  for (size_t k = 2; k < shape.size(); ++k) depth *= shape[k];
  const auto slices = [&](int axis, int64_t at) {
    return std::min(cell[axis], shape[axis] - at * cell[axis]);
  };
  for (const int axis : {0, 1}) {
    for (int64_t at = 0; at < std::ssize(grid.dead[axis]); ++at) {
      dead[axis].push_back(levelOf(grid.dead[axis][at], slices(axis, at)));
    }
  }
  density.reserve(grid.nonzeros.size());
  for (int64_t row = 0; row < std::ssize(dead[0]); ++row) {
    for (int64_t column = 0; column < std::ssize(dead[1]); ++column) {
      density.push_back(
          levelOf(grid.nonzeros[density.size()], slices(0, row) * slices(1, column) * depth));
    }
  }
}

void HeatMap::shrink(size_t side) {
  for (const int axis : {0, 1}) {
    for (; dead[axis].size() > side; cell[axis] *= 2) {
      halve(density, dead[axis].size(), axis == 0 ? dead[1].size() : 1);
      halve(dead[axis], dead[axis].size(), 1);
    }
  }
}

size_t heatMapSide(size_t matrices) {
  constexpr size_t kCellsInPage = 3'500'000;
  size_t side = 128;
  while (side > 4 && matrices * side * side > kCellsInPage) side /= 2;
  return side;
}

}  // namespace nd4j::report
