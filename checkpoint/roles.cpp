// A name such as "h.0.attn.c_proj.weight" is parts between dots or slashes, and a part is words.
// Only the last part that says anything describes the tensor itself; the others describe the
// modules around it. So "attn.bias" is a mask, and "mask_decoder.fc.weight" is not.
#include "checkpoint/roles.h"

#include <algorithm>
#include <array>
#include <string>

#include "checkpoint/names.h"

namespace nd4j::checkpoint {
namespace {

// Removes the last piece of `rest`, and returns it.
std::string_view takeLast(std::string_view& rest, const char* separators) {
  const size_t at = rest.find_last_of(separators);
  const std::string_view last = rest.substr(at + 1);
  rest = rest.substr(0, at == std::string_view::npos ? 0 : at);
  return last;
}

bool hasPiece(std::string_view name, const char* separators,
              std::initializer_list<std::string_view> pieces) {
  while (!name.empty()) {
    if (isAmong(takeLast(name, separators), pieces)) return true;
  }
  return false;
}

// In lower case, and without TensorFlow's ":0".
std::string plainName(std::string_view name) {
  std::string plain(name.substr(0, name.ends_with(":0") ? name.size() - 2 : name.size()));
  for (char& c : plain) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return plain;
}

// A whole model may lie below "embedding_model", so only the nearest module around it counts.
bool isEmbedding(std::string_view name, std::string_view own, std::string_view modules) {
  std::string_view parent = takeLast(modules, "./");
  if (parent.find_first_not_of("0123456789") == std::string_view::npos)
    parent = takeLast(modules, "./");
  // A ResNet's first convolution is in its "embedder".
  if (contains(own, "embed") || (contains(parent, "embed") && parent != "embedder")) return true;
  // A "token_mixer" and a "shared_expert" have ordinary weights.
  return own.ends_with("token") || own.ends_with("tokens") || own == "shared" ||
         std::ranges::any_of(std::array{own, parent},
                             [](std::string_view part) {
                               return hasPiece(part, "_", {"emb", "embd", "wte", "wpe"});
                             }) ||
         contains(name, "lm_head") || contains(name, "predictions.decoder") ||
         isAmong(name, {"output.weight", "proj_out.weight", "vocab_projector.weight"});
}

}  // namespace

const char* nameOfRole(Role role) {
  return role == Role::kWeight ? "weight" : role == Role::kEmbedding ? "embedding" : "other";
}

Role roleOf(std::string_view name, std::span<const int64_t> shape, DataType type) {
  const bool isWideInteger = type >= INT8 && type <= UINT64 && sizeOf(type) > 1;
  if (shape.size() < 2 || type == BOOL || isWideInteger) return Role::kOther;

  const std::string plain = plainName(name);
  std::string_view rest = plain;
  const std::string_view last = takeLast(rest, "./");
  const bool isGeneric = isAmong(last, {"weight", "kernel"});
  const std::string_view own = isGeneric ? takeLast(rest, "./") : last;
  std::string_view words = own;
  const std::string_view lastWord = takeLast(words, "_");

  // T5 has a "relative_attention_bias.weight", and Swin a "relative_position_bias_table".
  const bool isAside =
      isGeneric
          ? lastWord == "bias"
          : lastWord != "token" &&
                (hasPiece(own, "_",
                          {"bias", "biases", "mask", "scale", "scales", "absmax", "qzeros"}) ||
                 own.ends_with("zero_point"));
  // Some libraries keep a vector as [1, n] or [n, 1, 1]. Deeplearning4j calls a bias "0_b".
  const bool isVector = std::ranges::count_if(shape, [](int64_t n) { return n > 1; }) <= 1;
  const bool isNamedVector =
      contains(own, "norm") || (!isGeneric && isAmong(lastWord, {"b", "vb", "g", "gamma", "beta",
                                                                 "mean", "var", "log10stdev"}));
  // weight_norm's gain is the parametrization's "original0". Mamba's A_log has rates of decay.
  if (isAside || (isVector && (isNamedVector || own == "original0")) || own == "a_log")
    return Role::kOther;
  return isEmbedding(plain, own, rest) ? Role::kEmbedding : Role::kWeight;
}

Role roleOfMatrix(std::string_view name) {
  constexpr int64_t kAnyMatrix[] = {2, 2};
  return roleOf(name, kAnyMatrix, FLOAT32);
}

int inputAxisOf(std::string_view name, size_t rank) {
  return rank == 3 && hasPiece(name, "./_", {"experts", "exps", "moe", "switch"}) ? 2 : 1;
}

}  // namespace nd4j::checkpoint
