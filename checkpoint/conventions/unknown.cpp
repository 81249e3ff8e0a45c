// What is left of quantised weights once every scheme that is read has taken its own. The zeros of
// packed words, or of codes with an unknown zero point, say nothing of the weight's.
#include <algorithm>
#include <unordered_map>

#include "checkpoint/conventions/schemes.h"

namespace nd4j::checkpoint {
namespace {

// Marlin calls its scales "s".
bool namesScales(std::string_view rest) {
  return contains(rest, "scale") || contains(rest, "absmax") ||
         isAmong(rest, {"s", "s_channel", "scb", "SCB"});
}

// Only packed words have these names: in GPTQ, EXL3, HQQ, Marlin and Gemma.
bool namesWords(std::string_view last) {
  return isAmong(last, {"qzeros", "trellis", "W_q", "B_24"}) || last.ends_with("_quantized");
}

// Codes have these names, and so may plain integers.
bool namesCodes(std::string_view last) {
  return last.ends_with("weight") || last.ends_with("data") ||
         isAmong(last, {"kernel", "codes", "indices", "B"});
}

bool hasOwnScales(Pool& pool, const Tensor& tensor) {
  return pool.hasAny(tensor.name + "_", namesScales) || pool.hasAny(tensor.name + ".", namesScales);
}

bool hasScalesInModule(Pool& pool, const Tensor& tensor) {
  std::string module = moduleOf(tensor.name);
  // quanto keeps 4-bit codes one level further down than their scales.
  if (module.ends_with("._data.")) module = moduleOf(module.substr(0, module.size() - 1));
  return pool.hasAny(module, [](std::string_view rest) {
    const bool isForActivations =
        rest.starts_with("input_") || rest.starts_with("output_") || rest == "scale_input";
    return (!contains(rest, ".") && namesScales(rest) && !isForActivations) ||
           rest.starts_with("centroids");
  });
}

bool isQuantised(Pool& pool, const Tensor& tensor) {
  const std::string_view last = lastPart(tensor.name);
  // bitsandbytes may keep its words in a tensor of floats.
  if (!isInteger(tensor.type))
    return last == "weight" && pool.hasAnyEnding(".absmax") &&
           pool.hasAny(tensor.name + ".absmax", [](std::string_view rest) { return rest.empty(); });
  if (namesWords(last)) return true;
  // Outside any module, such names are as often those of a data set's arrays.
  const bool isOfLayer = contains(tensor.name, ".") || last == "weight" || last == "kernel";
  if (!namesCodes(last) || !isOfLayer || tensor.type == INT64)
    return tensor.rank() >= 2 && hasOwnScales(pool, tensor);
  // The scales may be in a shard that is not read.
  return hasOwnScales(pool, tensor) || hasScalesInModule(pool, tensor) ||
         (tensor.rank() >= 2 && pool.mayBeQuantised(tensor));
}

}  // namespace

bool skipUnknownScheme(Pool& pool, const Tensor& tensor) {
  if (!isQuantised(pool, tensor)) return false;
  const std::string_view last = lastPart(tensor.name);
  const std::string module = moduleOf(tensor.name);
  const bool isModulesWeight =
      !module.empty() && !last.ends_with("_quantized") && (namesWords(last) || namesCodes(last));
  pool.join(isModulesWeight ? module + "weight" : tensor.name, {&tensor}, [&]() -> Tensor {
    pool.configFor(tensor);  // if it is damaged, that is the better reason
    throw Unfit{kUnknownScheme};
  });
  return true;
}

void skipLeftovers(Contents& contents, size_t firstSkipped) {
  std::unordered_map<std::string, size_t> byModule;
  for (size_t k = firstSkipped; k < contents.skipped.size(); ++k) {
    for (const std::string& alias : contents.skipped[k].aliases) {
      if (alias.ends_with(".weight")) byModule.emplace(moduleOf(alias), k);
    }
  }
  if (byModule.empty()) return;
  std::erase_if(contents.tensors, [&](const Tensor& tensor) {
    // Such as "fc.codebooks", "fc.weight.absmax" and "fc.centroids.weight".
    std::string module = moduleOf(tensor.name);
    const std::string_view last = lastPart(tensor.name);
    if (module.ends_with(".weight.") || module.ends_with("centroids.")) {
      module = moduleOf(module.substr(0, module.size() - 1));
    } else if (last == "bias" || last.ends_with("weight") || !tensor.parts.empty()) {
      return false;
    }
    const auto weight = byModule.find(module);
    if (weight == byModule.end()) return false;
    Skipped part = contents.skipped[weight->second];
    part.file = tensor.file();
    part.name = tensor.name;
    part.why = tensor.rank() < 2 || isInteger(tensor.type) ? Skipped::kPart : Skipped::kUnread;
    part.shape = tensor.shape;
    part.use = tensor.use;
    contents.skipped.push_back(std::move(part));
    return true;
  });
}

void noteUnscaledFloats(Contents& contents) {
  Pool pool(contents);
  pool.forEach([&](Tensor& tensor) {
    if (isFloat8(tensor.type) && lastPart(tensor.name) == "weight" &&
        hasScalesInModule(pool, tensor)) {
      tensor.hasUnknownScales = true;
      tensor.notes.emplace_back(
          "the scales beside it are in no known scheme, so a threshold compares its unscaled "
          "values");
    }
  });
}

}  // namespace nd4j::checkpoint
