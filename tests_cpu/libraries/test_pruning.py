"""`ndops prune` beside PyTorch's own pruning, and its results in their own libraries."""

import json
import zipfile

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import test_hub
import torch
import transformers
from command import CommandTest
from torch import nn
from torch.nn.utils import prune


def linear_layers(model):
    return [layer for layer in model.modules() if isinstance(layer, nn.Linear)]


def two_of_four(x):
    groups = x.reshape(-1, 4)
    return groups.scatter(1, groups.abs().argsort(dim=1, stable=True)[:, :2], 0).view(x.shape)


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

        # The pooler's weights are all small, and PyTorch's one threshold would take every one.
        done = self.ndops(
            "prune", "in", "-o", "out", "--sparsity=0.625", "--scope=global", status=2
        )
        self.assertIn("would leave nothing of 'pooler.dense.weight'", done.stderr)
        for scope in ("global", "tensor"):
            wanted = transformers.AutoModel.from_pretrained(self.folder / "in")
            pairs = [(layer, "weight") for layer in linear_layers(wanted.encoder)]
            for group in [pairs] if scope == "global" else [[pair] for pair in pairs]:
                count = sum(layer.weight.numel() for layer, _ in group) * 5 // 8
                prune.global_unstructured(group, prune.L1Unstructured, amount=count)
            for pair in pairs:
                prune.remove(*pair)
            found = self.load(
                transformers.AutoModel, "--sparsity=0.625", f"--scope={scope}", "--exclude=pooler.*"
            )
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
            layer.weight.data = two_of_four(layer.weight.data)
        words = ["--nm=2:4", "--include=*proj.weight", "--include=lm_head.weight"]
        found = self.load(transformers.AutoModelForCausalLM, *words)
        self.assert_same(found, model)
        self.assertIs(found.lm_head.weight, found.model.embed_tokens.weight)

    def test_a_training_checkpoint_loads_with_its_other_entries(self):
        torch.manual_seed(0)
        model, ema = (nn.Sequential(nn.Linear(8, 4), nn.Linear(4, 4)) for _ in range(2))
        optimizer = torch.optim.Adam(model.parameters())
        model(torch.randn(3, 8)).sum().backward()
        optimizer.step()
        saved = {"model": model.state_dict(), "ema": ema.state_dict(), "epoch": 7}
        for is_zip in (False, True):
            torch.save(
                saved | {"optimizer": optimizer.state_dict()},
                self.folder / "in.pt",
                _use_new_zipfile_serialization=is_zip,
            )
            self.ndops("prune", "in.pt", "-o", "out.pt", "--force", "--nm=2:4")
            found = torch.load(self.folder / "out.pt")
            for entry in ("model", "ema"):
                for name, x in saved[entry].items():
                    self.assertTrue(found[entry][name].equal(two_of_four(x) if x.ndim == 2 else x))
            self.assertEqual(found["epoch"], 7)
            torch.testing.assert_close(
                found["optimizer"]["state"], optimizer.state_dict()["state"], rtol=0, atol=0
            )
        self.assertIsNone(zipfile.ZipFile(self.folder / "out.pt").testzip())

    def test_an_onnx_export_runs_as_the_pruned_pytorch_model_does(self):
        path = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        onnx.save(onnx.load(path), self.folder / "in.onnx", save_as_external_data=True)
        tokens = transformers.AutoTokenizer.from_pretrained(test_hub.MINILM)("Half is enough.")
        inputs = {name: np.array([ids]) for name, ids in tokens.items()}
        model = transformers.AutoModel.from_pretrained(test_hub.MINILM)
        for layer in linear_layers(model):
            layer.weight.data = two_of_four(layer.weight.data)
        wanted = model(**{name: torch.from_numpy(ids) for name, ids in inputs.items()})[0]
        for source, target in ((path, "whole.onnx"), ("in.onnx", "split.onnx")):
            self.ndops("prune", source, "-o", target, "--nm=2:4")
            found = onnxruntime.InferenceSession(self.folder / target).run(None, inputs)[0]
            np.testing.assert_allclose(found, wanted.detach(), atol=1e-4)
        self.assertTrue((self.folder / "split.onnx.data").exists())
