"""The roles and axes of saved files, against those of the live layers of transformers' models.

As a script, it tries every architecture and prints the share that is right.
"""

import itertools
import json
import math
import sys
import warnings

import torch
import transformers
from command import CommandTest
from files import raw_safetensors
from torch import nn
from transformers.models.auto import modeling_auto

SAMPLE = """bart bert clip convnextv2 deberta-v2 dac dpt encodec falcon gpt2 gpt_bigcode gpt_neox
    gpt_oss jetmoe llama llama4_text mamba mixtral openai-gpt resnet rwkv sam segformer swin t5
    vit vitdet wav2vec2 whisper xlm yolos"""
SMALL = {
    32: "hidden_size d_model n_embd n_embed embed_dim emb_dim dim",
    80: "intermediate_size ffn_dim d_ff encoder_ffn_dim decoder_ffn_dim moe_intermediate_size",
    4: "num_attention_heads num_key_value_heads n_head num_heads num_experts num_local_experts"
    " encoder_attention_heads decoder_attention_heads n_routed_experts",
    8: "head_dim d_kv",
    200: "vocab_size",
    0: "pad_token_id",
}
MOST_ELEMENTS = 1 << 30


def shrink(config):
    for size, fields in SMALL.items():
        for field in fields.split():
            if type(vars(config).get(field)) is int:
                setattr(config, field, size)
    for inner in vars(config).values():
        if isinstance(inner, transformers.PreTrainedConfig):
            shrink(inner)
    return config


def build(kind):
    """With a language model's head, where it has one."""
    name = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind)
    name = name or modeling_auto.MODEL_MAPPING_NAMES[kind]
    with torch.device("meta"):
        config = shrink(transformers.AutoConfig.for_model(kind))
        model = getattr(transformers, name if isinstance(name, str) else name[0])(config)
    if sum(x.numel() for x in model.state_dict().values()) > MOST_ELEMENTS:
        raise MemoryError("the model could not be made small")
    return model


def answers_of(layer, attribute, name, x):
    """What may be said of a matrix: a weight's axis, or else a role. None for anything."""
    if not isinstance(x, nn.Parameter):
        return {"other", "embedding"}
    if hasattr(layer, "is_transposed") and x.ndim == 3:
        return {1 if layer.is_transposed else 2}
    if not attribute.endswith(("weight", "original1")):
        return None
    if isinstance(layer, nn.Embedding):
        return {"embedding"}
    if isinstance(layer, transformers.Conv1D | nn.ConvTranspose1d | nn.ConvTranspose2d):
        return {0}
    if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d | nn.MultiheadAttention):
        return {1, "embedding"} if "patch_embed" in name else {1}
    return None


class Architectures(CommandTest):
    def mistakes(self, model):
        layers = dict(model.named_modules(remove_duplicate=False))
        head = model.get_output_embeddings()
        header, wanted, end, seen = {}, {}, 0, set()
        for name, x in model.state_dict(keep_vars=True).items():
            if id(x) in seen:  # a tied tensor is saved once
                continue
            seen.add(id(x))
            start, end = end, end + math.prod(x.shape)
            dtype = "F8_E5M2" if x.is_floating_point() else "BOOL"
            header[name] = {"dtype": dtype, "shape": list(x.shape), "data_offsets": [start, end]}
            path, _, attribute = name.replace("parametrizations.weight.", "").rpartition(".")
            layer = layers.get(path)
            is_head = layer is head or (isinstance(layer, nn.Linear) and path.endswith("lm_head"))
            if x.ndim >= 2:
                wanted[name] = {"embedding"} if is_head else answers_of(layer, attribute, name, x)
        with (self.folder / "model.safetensors").open("wb") as file:
            file.truncate(file.write(raw_safetensors(header)) + end)
        # With groups of one, every weight's axis is shown.
        found = self.tensors("model.safetensors", "--nm=1:1")
        said = {n: t["nm_axis"] if t["role"] == "weight" else t["role"] for n, t in found.items()}
        return {n: said[n] for n, answers in wanted.items() if answers and said[n] not in answers}

    def test_a_sample_has_the_roles_and_axes_of_its_layers(self):
        for kind in SAMPLE.split():
            with self.subTest(kind):
                self.assertEqual(self.mistakes(build(kind)), {})


def try_all():
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    check, right, tried = Architectures(), 0, 0
    check.setUp()
    for kind in modeling_auto.MODEL_MAPPING_NAMES:
        try:
            model = build(kind)
        except Exception as error:
            print(f"{kind} is left out: {type(error).__name__}", file=sys.stderr)
            continue
        mistakes = check.mistakes(model)
        right, tried = right + (not mistakes), tried + 1
        if mistakes:
            print(kind, json.dumps(dict(itertools.islice(mistakes.items(), 3))))
    print(f"{right} of {tried} architectures are right")
    check.doCleanups()


if __name__ == "__main__":
    try_all()
