#include "report/row.h"

#include <algorithm>

#include "checkpoint/use.h"

namespace nd4j::report {

void Sums::add(const Row& row) {
  elements += row.elements;
  zeros += row.zeros;
  if (row.elements == 0) return;

  const auto bytesOf = [](Total count, int bits) { return (count * bits + 7) / 8; };
  const int64_t nonzeros = row.elements - row.zeros;
  const int64_t rows = row.shape.size() < 2 ? 1 : row.shape[0];
  // As in SciPy, indexes have 32 bits where that is enough.
  const int indexBytes = std::max(nonzeros, row.elements / rows) <= INT32_MAX ? 4 : 8;
  const Total dense = bytesOf(row.elements, row.bits);
  const Total values = bytesOf(nonzeros, row.bits);
  bytes.dense += dense;
  bytes.bitmask += std::min(dense, values + bytesOf(row.elements, 1));
  bytes.csr += std::min(dense, values + (Total{nonzeros} + rows + 1) * indexBytes);
}

void Totals::add(const Row& row) {
  all.add(row);
  if (row.role == nameOfRole(checkpoint::Role::kWeight)) weights.add(row);
}

}  // namespace nd4j::report
