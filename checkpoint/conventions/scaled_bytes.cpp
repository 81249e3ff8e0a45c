// Weights that are stored as bytes, each one code or two, with scales beside them.
#include <algorithm>

#include "checkpoint/conventions/schemes.h"
#include "checkpoint/slabs.h"

namespace nd4j::checkpoint {
namespace {

// One for all, one for each output, or a matrix of them.
Tensor fitted(const Tensor& factors, const Lengths& weight) {
  return factors.shape.size() == weight.size() ? factors : alongAxis(factors, weight, 0);
}

}  // namespace

void addCompressedScales(Quantised& weight, const Lengths& shape, const Tensor& scales,
                         const Tensor* groups, const Config& config) {
  if (groups != nullptr) {
    // It is saved full of -1 until the columns have been reordered.
    const bool isUnset = isInteger(groups->type) && groups->shape == Lengths{shape.back()} &&
                         groups->elements() <= kLongestRow &&
                         std::ranges::count(loadIntegers(*groups), -1) != 0;
    isUnset ? weight.with(*groups) : weight.groupIndexes(*groups);
  }
  weight.scales(fitted(scales, shape), config.groupSizes);
}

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
      return weight.with(*second).finish(name);
    }
    // Others pack several codes in each element of such a tensor, or give unsigned ones a zero
    // point that is not stored.
    const bool isInt8 = codes.type == INT8 && inverse == nullptr && sizeOf(scales->type) > 1;
    const bool isUint8 = codes.type == UINT8 && zeros != nullptr;
    requireFit(isFloat8(codes.type) || isInt8 || isUint8, kUnknownScheme);
    // Quark stores groups of integers transposed, and GPTQModel may divide by its scales.
    const Config& config = pool.configFor(codes);
    const bool isTransposed =
        config.word("quant_method") == "quark" && isInteger(codes.type) && scales->rank() == 2;
    requireFit(!isTransposed && config.word("weight_scale_semantics") != "inverse", kUnknownScheme);
    Quantised weight(codes);
    addCompressedScales(weight, codes.shape, asScales(*scales), groups, config);
    if (zeros != nullptr) weight.zeros(fitted(*zeros, codes.shape));
    return weight.finish(name);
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
    Tensor weight = float4Weight(reshaped(blocks, rows), *scales).finish(name);
    weight.use.axis = Use::kLastAxis;
    return weight;
  });
  return true;
}

}  // namespace nd4j::checkpoint
