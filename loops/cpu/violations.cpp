// N:M violations. In memory order the array is [sheets, m, columns], and each column of each sheet
// is one group.
#include <atomic>

#include "loops/cpu/backend.h"
#include "loops/cpu/sheets.h"
#include "loops/cpu/threads.h"

namespace nd4j::cpu {

void CpuBackend::countViolations(const NDArray& x, const ZeroTest& test, int axis, int n, int m,
                                 const NDArray& out) const {
  int64_t& total = *static_cast<int64_t*>(out.buffer());
  total = 0;
  if (x.isEmpty() || n == m) return;

  Layout<2> layout;  // the second stride only marks the axis of the groups
  for (int k = 0; k < x.rankOf(); ++k) {
    if (x.lengths()[k] > 1)
      layout.push_back({x.lengths()[k], {x.strides()[k] * test.width, k == axis}});
  }
  std::byte* const first = bytesOf(x) + toMemoryOrder(layout)[0];
  Layout<1> elements;
  int64_t rowLength = 1;
  for (const Axis<2>& next : layout) {
    elements.push_back({next.length, {next.strides[0]}});
    rowLength = next.strides[1] != 0 ? 1 : rowLength * next.length;
  }
  const SheetReader reader({first, std::move(elements), test.width}, test);

  const int64_t sheetLength = m * rowLength;
  const int64_t sheets = x.lengthOf() / sheetLength;
  const int64_t tileSheets = std::max<int64_t>(tileLength(test.width) / sheetLength, 1);
  const int64_t tileColumns = std::min(rowLength, kTileBits / m / 64 * 64);
  const int64_t across = ceilDiv(rowLength, tileColumns);
  const int64_t tall = across == 1 ? tileSheets : 1;
  Team(x.lengthOf() * test.width)
      .run(ceilDiv(sheets, tall) * across, [&](int64_t task, int /*worker*/) {
        const int64_t sheet = task / across * tall;
        const int64_t column = task % across * tileColumns;
        BitTile tile;
        const Sheets bits =
            reader.read(sheet * sheetLength + column, std::min(tall, sheets - sheet), m,
                        std::min(tileColumns, rowLength - column), rowLength, tile);
        std::atomic_ref(total) += kernels().countCrowdedColumns(bits, n);
      });
}

}  // namespace nd4j::cpu
