#include "checkpoint/conventions/conventions.h"

#include "checkpoint/conventions/pool.h"
#include "checkpoint/slabs.h"

namespace nd4j::checkpoint {
namespace {

std::string lastPart(const std::string& name) { return name.substr(name.rfind('.') + 1); }

// The name without its last part, but with the dot.
std::string moduleOf(const std::string& name) { return name.substr(0, name.rfind('.') + 1); }

// torch.nn.utils.prune.
void joinMask(Pool& pool, Tensor& weight) {
  const std::string name = weight.name.substr(0, weight.name.rfind('_'));
  Tensor* mask = pool.find(name + "_mask");
  if (mask == nullptr) return;
  // A deflated mask would be inflated anew for each slab.
  const bool isCrossed = weight.isRowMajor() != mask->isRowMajor() && isSequential(*mask);
  if (mask->shape != weight.shape || isCrossed || weight.type == FLOAT8_E8M0FNU) {
    return pool.skip(name, {&weight, mask},
                     "a weight and its pruning mask differ in shape or order, or have no zero");
  }
  Tensor masked = joinedTensor(name, Encoding::kMasked, weight.shape, pool.take({&weight, mask}));
  masked.strides = weight.strides;
  masked.notes.push_back(text(lastPart(weight.name), " with ", lastPart(mask->name), " applied"));
  pool.add(std::move(masked));
}

// llm-compressor's sparse-bitmask and sparse-24-bitmask. Its loader names the result X.weight.
void joinBitmask(Pool& pool, Tensor& values) {
  const std::string module = moduleOf(values.name);
  Tensor* bitmask = pool.find(module + "bitmask");
  Tensor* lengths = pool.find(module + "shape");
  if (bitmask == nullptr && lengths == nullptr) return;
  const std::vector<Tensor*> parts = {&values, bitmask, lengths, pool.find(module + "row_offsets")};
  const std::string formerName = module.substr(0, module.size() - 1);
  const std::string name = lastPart(formerName) == "weight" ? formerName : module + "weight";

  Lengths shape;
  if (lengths != nullptr && isInteger(lengths->type) && lengths->elements() <= kMaxRank) {
    shape = loadIntegers(*lengths);
    checkShape(*lengths->source, name, shape);
  }
  Lengths packed = shape;
  if (!packed.empty()) packed.back() = (packed.back() + 7) / 8;
  if (shape.empty() || bitmask == nullptr || bitmask->shape != packed ||
      sizeOf(bitmask->type) != 1 || !bitmask->isRowMajor() || !values.isRowMajor() ||
      values.type == FLOAT8_E8M0FNU) {
    return pool.skip(name, parts,
                     "a sparse weight whose values, bitmask and shape do not fit together",
                     formerName);
  }
  Tensor dense = joinedTensor(name, Encoding::kBitmask, shape, pool.take(parts));
  dense.aliases = {formerName};
  dense.notes.emplace_back("stored as values and a bitmask; counted as the dense tensor");
  pool.add(std::move(dense));
}

void skipPacked(Pool& pool, Tensor& tensor) {
  const std::string last = lastPart(tensor.name);
  const char* const reason = "packed integers: a zero weight is not a zero word";
  if (last == "qweight" || last == "qzeros" || last == "weight_packed") {
    pool.skip(moduleOf(tensor.name) + "weight", {&tensor}, reason);
  } else if (const size_t at = tensor.name.find(".quant_state"); at != std::string::npos) {
    if (Tensor* weight = pool.find(tensor.name.substr(0, at))) {
      pool.skip(weight->name, {weight, &tensor}, reason);
    }
  }
}

}  // namespace

void applyConventions(Contents& contents) {
  Pool pool(contents);
  pool.forEach([&](Tensor& tensor) {
    const std::string& name = tensor.name;
    if (name.ends_with("_orig")) {
      joinMask(pool, tensor);
    } else if (name.ends_with(".compressed")) {
      joinBitmask(pool, tensor);
    } else if (name.ends_with(".original") && name.find("parametrizations.") != name.npos) {
      tensor.notes.emplace_back(
          "a parametrized weight whose mask was not saved; call squash_mask() before saving");
    } else {
      skipPacked(pool, tensor);
    }
  });
  pool.finish();
  for (Tensor& tensor : contents.tensors) {
    tensor.role = roleOf(tensor.name, tensor.shape, tensor.type);
    tensor.inputAxis = inputAxisOf(tensor.name, tensor.shape.size());
  }
}

}  // namespace nd4j::checkpoint
