"""Real models from the Hugging Face hub."""

import gguf
import torch
import transformers
from cases import as_numpy, figures, save
from command import CommandTest
from torch import nn
from torch.nn.utils import prune
from write_gguf import save as save_gguf
from write_quantised import COMPRESSED, BaseCompressor, QuantizationArgs, QuantizationScheme

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, hidden):
        return self.model.encoder(hidden)[0]


class Hub(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.model = transformers.AutoModel.from_pretrained(MINILM, attn_implementation="eager")
        layers = {n: m for n, m in cls.model.named_modules() if isinstance(m, nn.Linear)}
        pairs = [(layer, "weight") for layer in layers.values()]
        prune.global_unstructured(pairs, prune.L1Unstructured, amount=0.7)
        for pair in pairs:
            prune.remove(*pair)
        cls.weights = {f"{name}.weight": layer.weight.detach() for name, layer in layers.items()}

    def assert_figures(self, path, weights):
        found = self.tensors(path, "--weights")
        self.assertEqual(found.keys(), weights.keys())
        for name, weight in weights.items():
            wanted = figures(as_numpy(weight))
            self.assertEqual({field: found[name][field] for field in wanted}, wanted, name)

    def test_safetensors_shards_have_the_share_that_was_pruned(self):
        self.model.save_pretrained(self.folder, max_shard_size="20MB")
        self.assert_figures(".", self.weights)
        self.ndops("report", ".", "--weights", "--min-sparsity=0.6999", "--max-sparsity=0.7001")

    def test_pytorch(self):
        for saved in (self.model.state_dict(), self.model):
            torch.save(saved, self.folder / "pytorch_model.bin")
            self.assert_figures(".", self.weights)

    def test_quantised(self):
        form, settings = COMPRESSED["int4"]
        compressor = BaseCompressor.get_value_from_registry(form)
        scheme = QuantizationScheme(targets=["Linear"], weights=QuantizationArgs(**settings))
        stored, restored = dict(self.model.state_dict()), {}
        for name, weight in self.weights.items():
            scales = weight.unflatten(1, (-1, 32)).abs().amax(-1).clamp(min=1e-6) / 7
            state = compressor.compress(
                {"weight": stored.pop(name), "weight_scale": scales}, scheme
            )
            stored |= {name.removesuffix("weight") + key: value for key, value in state.items()}
            restored[name] = compressor.decompress(state, scheme)["weight"]
        save(self.folder, stored)
        self.assert_figures(".", restored)

    def test_gguf(self):
        kind = gguf.GGMLQuantizationType.Q8_0
        blocks = {name: (gguf.quantize(w.numpy(), kind), kind) for name, w in self.weights.items()}
        save_gguf(self.folder / "model.gguf", blocks)
        self.assert_figures(".", {name: gguf.dequantize(*pair) for name, pair in blocks.items()})

    def test_onnx(self):
        example = (torch.ones(1, 4, 384),)
        torch.onnx.export(Encoder(self.model).eval(), example, self.folder / "m.onnx", dynamo=False)
        # The exporter renames each weight, and turns it to [in, out].
        fields = ("zeros", "zero_columns", "zero_rows", "nm_violations")
        found = [[t[field] for field in fields] for t in self.tensors(".", "--weights").values()]
        used = [w for name, w in self.weights.items() if name.startswith("encoder.")]
        self.assertCountEqual(found, [list(figures(w.numpy()).values())[1:] for w in used])
