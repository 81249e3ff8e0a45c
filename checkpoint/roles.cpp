// A name such as "h.0.attn.c_proj.weight" is parts between dots or slashes, and a part is words.
// Only the last part that says anything describes the tensor itself; the others describe the
// modules around it. So "attn.bias" is a mask, and "mask_decoder.fc.weight" is not.
#include "checkpoint/roles.h"

#include <algorithm>
#include <string>

namespace nd4j::checkpoint {
namespace {

using Words = std::initializer_list<std::string_view>;

bool isAmong(std::string_view word, Words words) { return std::ranges::count(words, word) != 0; }

bool contains(std::string_view name, std::string_view piece) {
  return name.find(piece) != std::string_view::npos;
}

// Removes the last piece of `rest`, and returns it.
std::string_view takeLast(std::string_view& rest, const char* separators) {
  const size_t at = rest.find_last_of(separators);
  const std::string_view last = rest.substr(at + 1);
  rest = rest.substr(0, at == std::string_view::npos ? 0 : at);
  return last;
}

bool hasPiece(std::string_view name, const char* separators, Words pieces) {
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

bool isEmbedding(std::string_view name, std::string_view own) {
  // A ResNet's first convolution is in its "embedder".
  for (size_t at = 0; (at = name.find("embed", at)) != std::string_view::npos; ++at) {
    if (!name.substr(at).starts_with("embedder")) return true;
  }
  // A "token_mixer" and a "shared_expert" have ordinary weights.
  return own.ends_with("token") || own.ends_with("tokens") || own == "shared" ||
         hasPiece(name, "./_", {"emb", "embd", "wte", "wpe"}) || contains(name, "lm_head") ||
         contains(name, "predictions.decoder") ||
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
  if (isAside || (isVector && isNamedVector)) return Role::kOther;
  return isEmbedding(plain, own) ? Role::kEmbedding : Role::kWeight;
}

int inputAxisOf(std::string_view name, size_t rank) {
  return rank == 3 && hasPiece(name, "./_", {"experts", "exps", "moe", "switch"}) ? 2 : 1;
}

}  // namespace nd4j::checkpoint
