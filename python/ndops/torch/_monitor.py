"""Counting each unit's firings while a model runs."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

import torch
from torch import nn

from ndops._ops import count_nonzero
from ndops.torch._layers import CONVOLUTIONS, TRANSPOSED, is_turned_linear

NOT_ACTIVATIONS = (nn.MultiheadAttention, nn.Softmax, nn.Softmax2d, nn.Softmin, nn.LogSoftmax)


@dataclass(frozen=True)
class Activity:
    """What one activation did over all the batches."""

    zero_fraction: float
    """The share of its outputs that were zero."""
    dead_units: list[int]
    """The units that never fired."""
    firing_rates: torch.Tensor
    """For each unit, the share of its outputs that were not zero, as float64 on the CPU."""


@dataclass
class Tally:
    firings: torch.Tensor
    chances: int
    """How many outputs each unit has had."""


def is_activation(module: nn.Module) -> bool:
    """PyTorch, transformers and timm each keep theirs in a file of such a name."""
    files = (kind.__module__.rpartition(".")[2] for kind in type(module).__mro__)
    is_listed = any(file in ("activation", "activations") for file in files)
    return is_listed and not isinstance(module, NOT_ACTIVATIONS)


class ActivationMonitor:
    """Counts how often each unit fires, inside a `with` block. It keeps no activation.

    It watches every activation module, or the `modules` that these names or globs match. A unit
    fires where |output| > `threshold`. Units run along `axis`; by default, that is the axis along
    which the latest linear or convolution layer laid its outputs.

    A module that its parent calls twice serves two sets of units, as a ResNet block's ReLU does.
    The second is then summarised as "name#2".

    >>> model = torch.nn.Sequential(torch.nn.ReLU())
    >>> with ActivationMonitor(model) as monitor:
    ...     _ = model(torch.tensor([[1.0, -1, 1], [1, -1, -1]]))
    >>> activity = monitor.summary()["0"]
    >>> activity.zero_fraction, activity.dead_units, activity.firing_rates.tolist()
    (0.5, [1], [1.0, 0.0, 0.5])
    """

    def __init__(
        self,
        model: nn.Module,
        modules: str | Iterable[str] | None = None,
        *,
        axis: int | None = None,
        threshold: float = 0.0,
    ) -> None:
        self._all = dict(model.named_modules())
        self._axis, self._threshold = axis, threshold
        self._watched = self._choose([modules] if isinstance(modules, str) else modules)
        self._hooks: list[Any] = []
        self._calls: Counter[str] = Counter()
        self._tallies: dict[str, Tally] = {}
        self._latest_layer = (0, 0)
        """Its outputs' axis, counted from the end, and their number."""

    def _choose(self, globs: Iterable[str] | None) -> list[str]:
        if globs is None:
            if names := [name for name, module in self._all.items() if is_activation(module)]:
                return names
            raise ValueError("the model has no activation module; name the modules to watch")
        chosen = set()
        for glob in globs:
            matches = {name for name in self._all if name == glob or fnmatchcase(name, glob)}
            if not matches:
                raise ValueError(f"{glob!r} matches no module of the model")
            chosen |= matches
        return [name for name in self._all if name in chosen]

    def __enter__(self) -> Self:
        if self._hooks:
            raise ValueError("the monitor is in use already")
        within: dict[str, list[str]] = {}
        for name in self._watched:
            parts = name.split(".")
            for depth in range(len(parts)):
                within.setdefault(".".join(parts[:depth]), []).append(name)
        for name, module in self._all.items():
            if name in within:
                restart = functools.partial(self._restart, within[name])
                self._hooks.append(module.register_forward_pre_hook(restart))
            is_layer = isinstance(module, (nn.Linear, *CONVOLUTIONS, *TRANSPOSED))
            if self._axis is None and (is_layer or is_turned_linear(module)):
                self._hooks.append(module.register_forward_hook(self._note_layer))
        for name in self._watched:
            count = functools.partial(self._count, name)
            self._hooks.append(self._all[name].register_forward_hook(count))
        return self

    def __exit__(self, *_failure: object) -> None:
        while self._hooks:
            self._hooks.pop().remove()

    def _restart(self, names: list[str], *_call: Any) -> None:
        for name in names:
            self._calls[name] = 0

    def _note_layer(self, layer: nn.Module, _inputs: Any, output: torch.Tensor) -> None:
        axis = -1 - len(getattr(layer, "kernel_size", ()))
        self._latest_layer = axis, output.shape[axis]

    def _axis_of(self, output: torch.Tensor) -> int:
        if self._axis is not None:
            return self._axis
        axis, units = self._latest_layer
        if -output.ndim <= axis < 0 and output.shape[axis] == units:
            return axis
        return 1 if output.ndim > 3 else -1

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _count(self, name: str, _module: nn.Module, _inputs: Any, output: Any) -> None:
        output = torch.atleast_1d(output if isinstance(output, torch.Tensor) else output[0])
        axis = self._axis_of(output)
        if not -output.ndim <= axis < output.ndim:
            raise ValueError(
                f"the output of {name!r} has shape {list(output.shape)}: no axis {axis}"
            )
        others = [k for k in range(output.ndim) if k != axis % output.ndim]
        firings = count_nonzero(output, others, threshold=self._threshold)
        chances = output.numel() // max(len(firings), 1)

        self._calls[name] += 1
        key = name if self._calls[name] == 1 else f"{name}#{self._calls[name]}"
        if (tally := self._tallies.get(key)) is None:
            self._tallies[key] = Tally(firings, chances)
        elif len(tally.firings) == len(firings):
            # Not in place: a tally from inference mode could not be added to outside it.
            tally.firings = tally.firings + firings
            tally.chances += chances
        else:
            raise ValueError(
                f"{key!r} had {len(tally.firings)} units and now has {len(firings)};"
                " give the monitor the axis of the units"
            )

    def summary(self) -> dict[str, Activity]:
        """By the modules' names, for those that have had any output. This waits for a GPU."""
        summary = {}
        for name, tally in self._tallies.items():
            firings = tally.firings.cpu()
            if outputs := tally.chances * len(firings):
                summary[name] = Activity(
                    zero_fraction=(outputs - int(firings.sum())) / outputs,
                    dead_units=(firings == 0).nonzero().flatten().tolist(),
                    firing_rates=firings.double() / tally.chances,
                )
        return summary
