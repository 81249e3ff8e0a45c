#include "loops/cpu/sheets.h"

namespace nd4j::cpu {

int64_t SheetReader::pack(int64_t begin, int64_t length, uint64_t* words) const {
  const auto packRun = kernels().pack;
  if (const std::byte* data = elements_.contiguous()) {
    return packRun(data + begin * test_.width, length, test_, words);
  }
  alignas(64) std::byte buffer[16 << 10];
  const int64_t step = static_cast<int64_t>(sizeof buffer) / test_.width;
  int64_t count = 0;
  for (int64_t done = 0; done < length; done += step) {
    const int64_t part = std::min(step, length - done);
    elements_.gather(begin + done, part, buffer);
    count += packRun(buffer, part, test_, words + done / 64);
  }
  return count;
}

Sheets SheetReader::read(int64_t begin, int64_t count, int64_t rows, int64_t columns,
                         int64_t rowLength, BitTile& tile) const {
  const int64_t pitch = columns == rowLength ? columns : ceilDiv(columns, 64) * 64;
  if (columns == rowLength) {
    pack(begin, count * rows * columns, tile.words);
  } else {
    for (int64_t row = 0; row < rows; ++row) {
      pack(begin + row * rowLength, columns, tile.words + row * pitch / 64);
    }
  }
  tile.words[ceilDiv(count * rows * pitch, 64)] = 0;
  return {tile.words, count, rows, columns, pitch};
}

}  // namespace nd4j::cpu
