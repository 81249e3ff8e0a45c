"""`ndops prune` beside PyTorch's own pruning, and under transformers' loader."""

import json

import test_hub
import torch
import transformers
from command import CommandTest
from torch import nn
from torch.nn.utils import prune


def linear_layers(model):
    return [layer for layer in model.modules() if isinstance(layer, nn.Linear)]


class Prune(CommandTest):
    def load(self, kind, *words):
        self.ndops("prune", "in", "-o", "out", "--force", *words)
        model, remarks = kind.from_pretrained(self.folder / "out", output_loading_info=True)
        self.assertFalse(any(remarks.values()), remarks)
        return model

    def assert_same(self, found, wanted):
        found, wanted = found.state_dict(), wanted.state_dict()
        self.assertEqual(found.keys(), wanted.keys())
        self.assertEqual([name for name in found if not found[name].equal(wanted[name])], [])

    def test_a_hub_model_loses_the_weights_that_pytorch_prunes(self):
        model = transformers.AutoModel.from_pretrained(test_hub.MINILM)
        # The model's weights came from float16, so many are equal. This parts them.
        torch.manual_seed(0)
        model.double()
        for layer in linear_layers(model):
            layer.weight.data *= 1 + 1e-5 * torch.rand_like(layer.weight)
        model.save_pretrained(self.folder / "in", max_shard_size="40MB")
        transformers.AutoTokenizer.from_pretrained(test_hub.MINILM).save_pretrained(
            self.folder / "in"
        )

        for scope in ("global", "tensor"):
            wanted = transformers.AutoModel.from_pretrained(self.folder / "in")
            pairs = [(layer, "weight") for layer in linear_layers(wanted)]
            for group in [pairs] if scope == "global" else [[pair] for pair in pairs]:
                count = sum(layer.weight.numel() for layer, _ in group) * 5 // 8
                prune.global_unstructured(group, prune.L1Unstructured, amount=count)
            for pair in pairs:
                prune.remove(*pair)
            found = self.load(transformers.AutoModel, "--sparsity=0.625", f"--scope={scope}")
            self.assert_same(found, wanted)
        tokens = transformers.AutoTokenizer.from_pretrained(self.folder / "out").tokenize("Sparse")
        self.assertEqual(tokens, ["sparse"])

    def test_tied_weights_in_pytorch_shards_load_tied(self):
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
        config = transformers.LlamaConfig(
            vocab_size=96, num_hidden_layers=2, tie_word_embeddings=True, **sizes
        )
        torch.manual_seed(0)
        model = transformers.LlamaForCausalLM(config)
        config.save_pretrained(self.folder / "in")
        state = model.state_dict()
        shard_of = {n: f"pytorch_model-0000{1 + ('layers' in n)}-of-00002.bin" for n in state}
        for shard in set(shard_of.values()):
            own = {name: tensor for name, tensor in state.items() if shard_of[name] == shard}
            torch.save(own, self.folder / "in" / shard)
        index = {"metadata": {}, "weight_map": shard_of}
        self.write("in/pytorch_model.bin.index.json", json.dumps(index).encode())

        for layer in linear_layers(model):
            groups = layer.weight.data.view(-1, 4)
            groups.scatter_(1, groups.abs().topk(2, largest=False).indices, 0)
        words = ["--nm=2:4", "--include=*proj.weight", "--include=lm_head.weight"]
        found = self.load(transformers.AutoModelForCausalLM, *words)
        self.assert_same(found, model)
        self.assertIs(found.lm_head.weight, found.model.embed_tokens.weight)
