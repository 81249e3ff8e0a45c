// The int32_data, int64_data and uint64_data of an ONNX tensor.
#include "checkpoint/encodings/encoding.h"
#include "checkpoint/formats/protobuf.h"

namespace nd4j::checkpoint {

Reader decodeVarints(const Tensor& tensor, Checksums* /*checksums*/) {
  return [&tensor, in = Fields(*tensor.source, tensor.offset), next = uint64_t{0}](
             uint64_t offset, void* to, size_t bytes) mutable {
    const size_t width = sizeOf(tensor.type);
    const uint64_t end = tensor.offset + tensor.varintBytes;
    if (offset < next) {
      in.moveTo(tensor.offset);
      next = 0;
    }
    for (; next < offset + bytes; next += width) {
      const uint64_t number = readVarint(in, end);
      if (next >= offset)
        std::memcpy(static_cast<std::byte*>(to) + (next - offset), &number, width);
    }
    if (next == tensor.bytes() && in.position() != end) {
      refuse(*tensor.source, "'", tensor.name, "' has more numbers than its shape holds");
    }
  };
}

}  // namespace nd4j::checkpoint
