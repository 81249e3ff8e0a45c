"""What a model's layers say of its tensors."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.nn.utils import parametrize

from ndops._arrays import view
from ndops._native import Array
from ndops._ops import count_zero

if TYPE_CHECKING:
    from ndops._native import Layer

Named = tuple[tuple[str, Array | str], ...]
"""Each name has a view, or the reason why it has none."""


def weights_in(module: nn.Module) -> "dict[str, Layer]":
    """The layer of each of the module's own weights, by name."""
    if isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d):
        return {"weight": "out_in"}
    is_gpt2s_linear = type(module).__name__ == "Conv1D" and hasattr(module, "nf")
    if is_gpt2s_linear or isinstance(
        module, nn.ConvTranspose1d | nn.ConvTranspose2d | nn.ConvTranspose3d
    ):
        return {"weight": "in_out"}
    if isinstance(module, nn.MultiheadAttention):
        return {f"{part}_proj_weight": "out_in" for part in ("in", "q", "k", "v")}
    if isinstance(module, nn.Embedding | nn.EmbeddingBag):
        return {"weight": "embedding"}
    return {"weight": "other"} if isinstance(module, nn.LayerNorm | nn.RMSNorm) else {}


def unwrapped(model: Any) -> Any:
    """torch.compile's wrapper adds to every name."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"a torch.nn.Module is needed, not a {type(model).__name__}")
    return getattr(model, "_orig_mod", model)


def modules_of(model: nn.Module) -> dict[str, Any]:
    """By the start of their tensors' names. A shared module comes under each of its names."""
    modules = unwrapped(model).named_modules(remove_duplicate=False)
    return {f"{name}." if name else "": module for name, module in modules}


def layers_of(model: nn.Module) -> "dict[str, Layer]":
    return {
        prefix + name: layer
        for prefix, module in modules_of(model).items()
        for name, layer in weights_in(module).items()
    }


def named_views(entries: dict[str, Any], view_of: Callable[[Any], Array]) -> Named:
    """Tied tensors get one view, even where that is of a copy."""

    def attempt(x: Any) -> Array | str:
        if not isinstance(x, torch.Tensor):
            return "it is not a tensor, and may hold packed weights; report on the saved file"
        try:
            return view_of(x)
        except TypeError as error:
            return str(error)

    views = {key: attempt(x) for key, x in {id(x): x for x in entries.values()}.items()}
    return tuple((name, views[id(x)]) for name, x in entries.items())


@functools.cache
def has_kernels(device: torch.device) -> bool:
    """False if ndops was built without CUDA, or for other GPUs than this one."""
    probe = torch.zeros(1, device=device)
    try:
        count_zero(probe)
    except (OSError, TypeError):
        return False
    return True


def readable(x: Any) -> Array:
    return view(x.cpu() if x.is_cuda and not has_kernels(x.device) else x)


def state_of(model: nn.Module) -> Named:
    """The `state_dict`, with the masks of `torch.ao.pruning` applied.

    Those of `torch.nn.utils.prune` are left to the report, which knows them from files.
    """
    settings = (bool, int, float, str, torch.dtype, type(None))
    state = unwrapped(model).state_dict(keep_vars=True)
    state = {name: x for name, x in state.items() if not isinstance(x, settings)}
    for prefix, module in modules_of(model).items():
        for name in module.parametrizations if parametrize.is_parametrized(module) else ():
            if any(hasattr(step, "mask") for step in module.parametrizations[name]):
                parts = f"{prefix}parametrizations.{name}."
                state = {key: x for key, x in state.items() if not key.startswith(parts)}
                state[prefix + name] = getattr(module, name)
    return named_views(state, readable)
