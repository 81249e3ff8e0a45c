"""`ndops prune` on a model in memory."""

import warnings
from typing import Literal

import torch

from ndops import _native
from ndops._arrays import library_of
from ndops._ops import share_of
from ndops._report import Globs, flags_of
from ndops.torch._layers import entries_of, tensors_of


def prune_(
    model: torch.nn.Module,
    sparsity: float | None = None,
    *,
    nm: tuple[int, int] | str | None = None,
    scope: Literal["tensor", "row", "global"] = "tensor",
    axis: int | Literal["flat"] | None = None,
    include: Globs = (),
    exclude: Globs = (),
    weights: bool = False,
) -> None:
    """Zeroes the smallest weights of a model, in place.

    Give a `sparsity`, which is a share of the `scope`, or a pattern such as `nm=(2, 4)`. The
    keywords are the flags of `ndops prune`, and ties go the same way. Embeddings, and a language
    model's head, are spared unless `include` names them. No mask is kept, so training lets the
    weights grow back: call this again after each step.

    >>> layer = torch.nn.Linear(8, 4)
    >>> prune_(layer, nm=(2, 4))
    >>> int(layer.weight.count_nonzero())
    16
    """
    flags = flags_of(
        sparsity=None if sparsity is None else share_of(sparsity),
        nm=nm or None,
        scope=None if scope == "tensor" else scope,
        axis=axis,
        include=include,
        exclude=exclude,
        weights=bool(weights),
    )
    tensors = tensors_of(model, to_write=True)
    chosen: list[str] = []

    def approve(names: tuple[str, ...]) -> None:
        if refused := [name for name in names if name not in tensors or tensors[name].alias]:
            raise ValueError(
                f"{refused[0].removesuffix('_orig').removesuffix('_v')} is computed from other"
                " tensors; exclude it, or make it plain with torch.nn.utils' prune.remove or"
                " parametrize.remove_parametrizations"
            )
        if refused := [name for name in names if not tensors[name].is_live]:
            raise ValueError(f"{refused[0]} is in the state_dict but in no layer; exclude it")
        chosen.extend(names)

    entries = entries_of(tensors, lambda x: library_of(x).view_to_write(x))
    notices = _native.prune_arrays(entries, flags, approve)
    for name in chosen:
        library_of(tensors[name].value).wrote(tensors[name].value)
    for notice in notices:
        warnings.warn(notice, stacklevel=2)
