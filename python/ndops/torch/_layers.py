"""What a model's layers say of its tensors."""

from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.nn.utils import parametrize

from ndops._arrays import view
from ndops._native import Array

if TYPE_CHECKING:
    from ndops._native import Layer

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
TRANSPOSED = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)
NORMS = (nn.LayerNorm, nn.RMSNorm, nn.GroupNorm)


def is_turned_linear(module: nn.Module) -> bool:
    """transformers' Conv1D, the linear layer of GPT-2, whose weight is [in, out]."""
    return type(module).__name__ == "Conv1D" and hasattr(module, "nf")


def layers_in(module: nn.Module) -> "dict[str, Layer]":
    """By the names of the module's own tensors."""
    if isinstance(module, (nn.Linear, *CONVOLUTIONS)):
        return {"weight": "out_in"}
    if isinstance(module, TRANSPOSED) or is_turned_linear(module):
        return {"weight": "in_out"}
    if isinstance(module, nn.MultiheadAttention):
        return {f"{part}_proj_weight": "out_in" for part in ("in", "q", "k", "v")}
    if isinstance(module, nn.Embedding | nn.EmbeddingBag):
        return {"weight": "embedding"}
    return {"weight": "other"} if isinstance(module, NORMS) else {}


class ModelState:
    """A model's `state_dict`, with the masks of `torch.ao.pruning` applied.

    Those of `torch.nn.utils.prune` are left to the report, which knows them from files.
    """

    def __init__(self, model: nn.Module) -> None:
        model = getattr(model, "_orig_mod", model)  # torch.compile's wrapper adds to every name
        state = model.state_dict(keep_vars=True)
        self.tensors = {name: x for name, x in state.items() if isinstance(x, torch.Tensor)}
        self.layers: dict[str, Layer] = {}
        self.computed: set[str] = set()
        """The names of weights that are made anew from other tensors for each use."""
        for name, module in model.named_modules(remove_duplicate=False):
            prefix = f"{name}." if name else ""
            self.layers |= {prefix + own: layer for own, layer in layers_in(module).items()}
            if parametrize.is_parametrized(module):
                self.add_parametrized(prefix, module)

    def add_parametrized(self, prefix: str, module: Any) -> None:
        for own, steps in module.parametrizations.items():
            self.computed.add(prefix + own)
            if not any(hasattr(step, "mask") for step in steps):
                continue
            parts = f"{prefix}parametrizations.{own}."
            self.tensors = {n: x for n, x in self.tensors.items() if not n.startswith(parts)}
            with torch.no_grad():
                self.tensors[prefix + own] = getattr(module, own)

    def views_on_cpu(self) -> tuple[tuple[str, Array], ...]:
        """Tied weights stay tied."""
        views = {id(x): x for x in self.tensors.values()}
        on_cpu = {key: view(x if x.is_meta else x.cpu()) for key, x in views.items()}
        return tuple((name, on_cpu[id(x)]) for name, x in self.tensors.items())
