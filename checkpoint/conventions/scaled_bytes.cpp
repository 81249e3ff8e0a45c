// Weights that are stored as bytes, each one code or two, with scales beside them.
#include <algorithm>

#include "checkpoint/conventions/schemes.h"
#include "checkpoint/encodings/quantised.h"

namespace nd4j::checkpoint {
namespace {

bool isFloat8(DataType type) { return type >= FLOAT8_E4M3FN && type < FLOAT8_E8M0FNU; }

// One for all, one for each output, or a matrix of them.
Tensor fitted(const Tensor& figures, const Lengths& weight) {
  return figures.shape.size() == weight.size() ? figures : alongAxis(figures, weight, 0);
}

bool namesScales(std::string_view rest) {
  return rest.find("scale") != std::string_view::npos ||
         rest.find("absmax") != std::string_view::npos;
}

}  // namespace

// compressed-tensors' int8 and FP8, DeepSeek's blocks of FP8, and ModelOpt's FP8 and NVFP4.
bool joinScaledBytes(Pool& pool, const Tensor& codes) {
  if (codes.rank() < 2 || (!isInteger(codes.type) && !isFloat8(codes.type))) return false;
  const std::string& name = codes.name;
  const Tensor* inverse = pool.find(name + "_scale_inv");  // a misnomer: it multiplies too
  const Tensor* scales = inverse != nullptr ? inverse : pool.find(name + "_scale");
  const Tensor* zeros = pool.find(name + "_zero_point");
  const Tensor* second = pool.find(name + "_scale_2");
  const Tensor* groups = pool.find(name + "_g_idx");
  if (scales == nullptr && zeros == nullptr) return false;

  pool.join(name, {&codes, scales, zeros, second, groups}, [&] {
    requireFit(scales != nullptr, "integers with a zero point, but no scale");
    if (second != nullptr) {
      requireFit(zeros == nullptr && groups == nullptr, kUnknownScheme);
      Quantised weight = float4Weight(codes, *scales);
      weight.scaling.scale = loadNumber(*second);
      return weight.with(*second).named(name);
    }
    // Others pack several codes in each element of such a tensor, or give unsigned ones a zero
    // point that is not stored.
    const bool isInt8 = codes.type == INT8 && inverse == nullptr && sizeOf(scales->type) > 1;
    const bool isUint8 = codes.type == UINT8 && zeros != nullptr;
    requireFit(isFloat8(codes.type) || isInt8 || isUint8, kUnknownScheme);
    Quantised weight(codes);
    if (groups != nullptr) weight.groups(*groups);
    weight.scales(fitted(asScales(*scales), codes.shape), pool.configFor(codes).groupSizes);
    if (zeros != nullptr) weight.zeros(fitted(*zeros, codes.shape));
    return weight.named(name);
  });
  return true;
}

// gpt-oss: each block of 16 bytes has an exponent.
bool joinMicroscaled(Pool& pool, const Tensor& blocks) {
  if (blocks.type != UINT8 || blocks.rank() < 2 ||
      (!blocks.name.ends_with("_blocks") && !blocks.name.ends_with(".blocks"))) {
    return false;
  }
  const size_t end = blocks.name.size() - std::string_view("blocks").size();
  const std::string name = blocks.name.substr(0, end - 1);
  const Tensor* scales = pool.find(blocks.name.substr(0, end) + "scales");
  if (scales == nullptr && blocks.shape.back() != 16) return false;
  pool.join(name, {&blocks, scales}, [&] {
    Lengths rows(blocks.shape.begin(), blocks.shape.end() - 1);
    requireFit(scales != nullptr && scales->shape == rows && blocks.shape.back() == 16,
               kUnknownScheme);
    rows.back() *= 16;
    Tensor weight = float4Weight(reshaped(blocks, rows), *scales).named(name);
    weight.inputAxis = std::max(weight.rank() - 1, 1);
    return weight;
  });
  return true;
}

// What no scheme has taken, but has scales beside it or the name of packed words.
bool skipUnknownScheme(Pool& pool, const Tensor& tensor) {
  if (!isInteger(tensor.type)) return false;
  const std::string last = lastPart(tensor.name);
  const std::string module = moduleOf(tensor.name);
  const bool isPacked = last == "qzeros" || last == "trellis";
  const bool isWeight = last.ends_with("weight") || last == "kernel" || last == "W_q" ||
                        last == "codes" || last.ends_with("data");
  const auto hasScales = [&] {
    // quanto keeps 4-bit codes one level further down than their scales.
    const std::string outer =
        module.ends_with("._data.") ? moduleOf(module.substr(0, module.size() - 1)) : module;
    return pool.hasAny(tensor.name + "_", namesScales) ||
           pool.hasAny(tensor.name + ".", namesScales) ||
           (isWeight && pool.hasAny(outer, [](std::string_view rest) {
             return rest.find('.') == std::string_view::npos && namesScales(rest);
           }));
  };
  if (!isPacked && ((tensor.rank() < 2 && !isWeight) || !hasScales())) return false;
  pool.join(isPacked || (isWeight && !module.empty()) ? module + "weight" : tensor.name, {&tensor},
            []() -> Tensor { throw Unfit{kUnknownScheme}; });
  return true;
}

}  // namespace nd4j::checkpoint
