"""Prunes a language model by Wanda's score, |weight| times the norm of the input that it meets.

    python examples/wanda.py NDOPS MODEL [PRUNED...]

NDOPS is the command, and MODEL a folder with one model.safetensors. This prints the perplexity of
the model, of each PRUNED folder, and of the model with half of each row pruned by that score. The
text is Python's own reference manual; the scores come from one part of it, and the perplexity from
another. Wanda is from Sun et al., "A Simple and Effective Pruning Approach for Large Language
Models", 2023.
"""

import functools
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file


def load(folder: str) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def perplexity(model: Any, texts: torch.Tensor) -> float:
    return float(torch.stack([model(text, labels=text).loss for text in texts]).mean().exp())


def input_norms(model: Any, layers: dict[str, Any], texts: torch.Tensor) -> dict[str, torch.Tensor]:
    squares: dict[str, Any] = defaultdict(float)

    def add(name: str, _layer: Any, inputs: tuple[torch.Tensor]) -> None:
        squares[name] += inputs[0].flatten(0, -2).square().sum(0)

    hooks = [
        layer.register_forward_pre_hook(functools.partial(add, name))
        for name, layer in layers.items()
    ]
    for text in texts:
        model(text)
    for hook in hooks:
        hook.remove()
    return {name: total.sqrt() for name, total in squares.items()}


def main(ndops: str, folder: str, *pruned: str) -> None:
    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = torch.tensor(tokenizer("\n".join(topics.values()), verbose=False).input_ids)
    windows = tokens[: 64 * 1024].view(-1, 1, 512)
    calibration, evaluation = windows[:64:4], windows[64::4]
    for each in (folder, *pruned):
        print(f"{each}: {perplexity(load(each), evaluation):.1f}", flush=True)

    model = load(folder)
    layers = {name: layer for name, layer in model.named_modules() if name.endswith("_proj")}
    with tempfile.TemporaryDirectory() as scratch:
        score, out = Path(scratch) / "score.safetensors", Path(scratch) / "out.safetensors"
        for name, norms in input_norms(model, layers, calibration).items():
            weight = layers[name].weight
            save_file({"score": weight * norms}, score)
            inputs = [f"{folder}:{name}.weight", str(score)]
            half_of_each_row = ["-i", str(weight.shape[1] // 2), "1"]
            subprocess.run(
                [ndops, "run", "prune_smallest", *inputs, *half_of_each_row, "-o", out], check=True
            )
            weight.copy_(load_file(out)["out"])
    print(f"Wanda: {perplexity(model, evaluation):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
