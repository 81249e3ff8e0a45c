// The roles of names that real models have.
#include "checkpoint/roles.h"

#include <vector>

#include "tests_cpu/support/catch.h"

namespace nd4j::checkpoint {
namespace {

void checkAll(Role role, const std::vector<int64_t>& shape,
              std::initializer_list<const char*> names) {
  for (const char* name : names) {
    CAPTURE(name);
    CHECK(std::string(nameOfRole(roleOf(name, shape, FLOAT32))) == nameOfRole(role));
  }
}

TEST_CASE("linear and convolution layers are weights, whatever their modules are called") {
  checkAll(Role::kWeight, {8, 8},
           {"h.0.attn.c_attn.weight", "bert.encoder.layer.0.attention.output.dense.weight",
            "resnet.embedder.embedder.convolution.weight", "mlp.shared_expert.up_proj.weight",
            "blocks.0.mlp_tokens.fc1.weight", "mask_decoder.output_upscaling.0.weight",
            "blk.0.attn_output.weight", "down_blocks.0.attentions.0.proj_out.weight",
            "q_proj.lora_B.weight", "embedding_model.layers.0.fc.weight", "emb.layer.fc.weight",
            "lstm.weight_ih_l0", "dense/kernel:0", "0_W", "b", ""});
  checkAll(Role::kWeight, {1, 8}, {"classifier.weight", "2_W"});
}

TEST_CASE("embeddings and a language model's head are told by name") {
  checkAll(Role::kEmbedding, {8, 8},
           {"wte.weight", "transformer.wpe.weight", "shared.weight", "lm_head.weight",
            "bert.embeddings.word_embeddings.weight", "cls.predictions.decoder.weight",
            "vit.embeddings.cls_token", "mask_token", "model.encoder.embed_positions.weight",
            "token_embd.weight", "output.weight", "pos_emb", "token_embedder.weight",
            "patch_embed.proj.weight", "time_embed.0.weight", "text/TokenEmbedding/table"});
}

TEST_CASE("masks, biases, scales, vectors and counters are neither") {
  checkAll(Role::kOther, {8, 8},
           {"h.0.attn.bias", "attn.masked_bias", "attention_mask", "fc.weight_scale",
            "SelfAttention.relative_attention_bias.weight", "attn.relative_position_bias_table",
            "fc.weight_zero_point", "dense/bias:0"});
  checkAll(Role::kOther, {1, 8},
           {"0_b", "1_gamma", "norm.weight", "conv.parametrizations.weight.original0"});
  checkAll(Role::kOther, {8, 8}, {"mixer.A_log"});
  checkAll(Role::kOther, {8}, {"fc.weight"});
  const int64_t shape[] = {8, 8};
  for (const DataType type : {BOOL, INT16, UINT32, INT64})
    CHECK(roleOf("w", shape, type) == Role::kOther);
  CHECK(roleOf("w", shape, INT8) == Role::kWeight);
}

}  // namespace
}  // namespace nd4j::checkpoint
