"""`ndops prune` on a model in memory."""

import warnings
from typing import Literal

import torch

from ndops import _native
from ndops._arrays import library_of
from ndops._report import Globs, flags_of
from ndops.torch._layers import ModelState


def prune_(
    model: torch.nn.Module,
    sparsity: float | None = None,
    *,
    nm: tuple[int, int] | None = None,
    scope: Literal["global", "tensor", "row"] = "global",
    axis: int | Literal["flat"] | None = None,
    include: Globs = (),
    exclude: Globs = (),
) -> None:
    """Zeroes the smallest weights of a model's linear and convolution layers, in place.

    Give a `sparsity`, which is a share of the `scope`, or a pattern such as `nm=(2, 4)`. The
    keywords are the flags of `ndops prune`, and so are the results. Embeddings, and a language
    model's head, are spared unless `include` names them. No mask is kept, so training lets the
    weights grow back: call this again after each step.

    >>> layer = torch.nn.Linear(8, 4)
    >>> prune_(layer, nm=(2, 4))
    >>> int(layer.weight.count_nonzero())
    16
    """
    if (sparsity is None) == (nm is None):
        raise ValueError("give either a sparsity or nm")
    if nm is not None and scope != "global":
        raise ValueError("a scope goes with a sparsity, not with nm")
    if axis is not None and nm is None and scope != "row":
        raise ValueError("an axis goes with nm or with scope='row'")

    state = ModelState(model)
    # A weight that is computed has no tensor to be chosen by, so a small one stands for it.
    stand_ins = {name: torch.zeros(1, 1) for name in state.computed - state.tensors.keys()}
    tensors = state.tensors | stand_ins

    def approve(names: tuple[str, ...]) -> None:
        for name in names:
            if name in state.computed or name not in tensors:
                raise ValueError(
                    f"{name} is computed from a mask or a parametrization; make it plain first, as"
                    " torch.nn.utils.prune.remove does, or exclude it"
                )
        for name in names:
            library_of(tensors[name]).wrote(tensors[name])

    notices = _native.prune_arrays(
        tuple((name, library_of(x).view_to_write(x)) for name, x in tensors.items()),
        {name: state.layers.get(name, "other") for name in (*tensors, *state.layers)},
        flags_of(include=include, exclude=exclude, nm=nm, nm_axis=axis),
        None if nm else scope,
        sparsity or 0.0,
        approve,
    )
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
