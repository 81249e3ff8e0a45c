"""A model's tensors, with the evidence from which C++ decides what each is for."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.utils import parametrize

from ndops._arrays import view
from ndops._native import Array
from ndops._ops import count_zero


class Entry(NamedTuple):
    name: str
    array: Array | str
    """A view, or the reason why there is none."""
    classes: tuple[str, ...]
    """Of the layer that owns it, each with its module, from its own class to the most basic."""
    is_buffer: bool
    alias: str
    """Empty, unless the layer computes its weight: then the name of the other of the two."""


class Held(NamedTuple):
    """A tensor, or what stands in a `state_dict` in the place of one."""

    value: Any
    layer: nn.Module | None
    alias: str = ""


def unwrapped(model: Any) -> Any:
    """torch.compile's wrapper adds to every name."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"a torch.nn.Module is needed, not a {type(model).__name__}")
    return getattr(model, "_orig_mod", model)


def modules_of(model: nn.Module) -> dict[str, Any]:
    """By the start of their tensors' names. A shared module comes under each of its names."""
    modules = unwrapped(model).named_modules(remove_duplicate=False)
    return {f"{name}." if name else "": module for name, module in modules}


def classes_of(layer: nn.Module | None) -> tuple[str, ...]:
    if isinstance(layer, torch.jit.ScriptModule):
        # Only the name of its class is left. One that PyTorch has is taken for PyTorch's.
        bases = getattr(nn, layer.original_name, nn.Module).__mro__
    else:
        bases = type(layer).__mro__
    return tuple(f"{base.__module__}.{base.__name__}" for base in bases)


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """While it trains, a spectral norm changes its buffers each time that its weight is read."""
    training = [each for each in module.modules() if each.training]
    try:
        for each in training:
            each.training = False
        with torch.no_grad():
            yield
    finally:
        for each in training:
            each.training = True


def add_parametrized(held: dict[str, Held], prefix: str, layer: Any) -> None:
    """The computed tensor takes the place of its original and of its masks."""
    for name, steps in layer.parametrizations.items():
        with evaluating(steps):
            computed = getattr(layer, name)
        start = f"{prefix}parametrizations.{name}."
        saved = f"{start}original{'' if steps.is_tensor else steps.ntensors - 1}"
        for part in (saved, *(f"{start}{k}.mask" for k in range(len(steps)))):
            held.pop(part, None)
        held[prefix + name] = Held(computed, layer, saved)


def tensors_of(model: nn.Module) -> dict[str, Held]:
    """The `state_dict`, and the weights that layers keep outside it."""
    settings = (bool, int, float, str, torch.dtype, type(None))
    modules = modules_of(model)
    held = {
        name: Held(x, modules.get(name[: name.rfind(".") + 1]))
        for name, x in unwrapped(model).state_dict(keep_vars=True).items()
        if not isinstance(x, settings)
    }
    for prefix, layer in modules.items():
        if parametrize.is_parametrized(layer):
            add_parametrized(held, prefix, layer)
        name = f"{prefix}weight"
        weight = vars(layer).get("weight", buffers_of(layer).get("weight"))
        if name in held or not isinstance(weight, torch.Tensor):
            continue
        # The hooks of torch.nn.utils compute the attribute from one of these, on each call.
        if original := next((name + end for end in ("_orig", "_v") if name + end in held), None):
            held[original] = held[original]._replace(alias=name)
        else:
            held[name] = Held(weight, layer)
    return held


def buffers_of(layer: nn.Module | None) -> dict[str, torch.Tensor]:
    return {} if layer is None else dict(layer.named_buffers(recurse=False, remove_duplicate=False))


def entries_of(model: nn.Module, view_of: Callable[[Any], Array]) -> tuple[Entry, ...]:
    """Tied tensors get one view, even where that is of a copy."""

    def attempt(x: Any) -> Array | str:
        if not isinstance(x, torch.Tensor):
            return "it is not a tensor, and may hold packed weights; report on the saved file"
        try:
            return view_of(x)
        except TypeError as error:
            return str(error)

    held = tensors_of(model)
    views = {key: attempt(x) for key, x in {id(x): x for x, _, _ in held.values()}.items()}
    buffers = functools.cache(buffers_of)
    return tuple(
        Entry(name, views[id(x)], classes_of(layer), name.split(".")[-1] in buffers(layer), alias)
        for name, (x, layer, alias) in held.items()
    )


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
