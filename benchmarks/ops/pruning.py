"""The pruning ops as people write them in NumPy and PyTorch, and their exact answers.

The peers may break ties as they like, which spares them work that ndops does.
"""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from cases import RANKING_OPS, Case
from library import Array

OPS = (*RANKING_OPS, "to_csr", "count_overlap")


def lines_of(case: Case) -> tuple[tuple[int, ...], int, int]:
    """A shape for the input, the axis of it to rank along, and how many to prune in each line."""
    if case.op == "prune_nm":
        n, m, axis = case.i
        return (*case.shape[:axis], -1, m, *case.shape[axis + 1 :]), axis + 1, m - n
    return ((-1,), 0, case.i[0]) if len(case.i) == 1 else (case.shape, case.i[1], case.i[0])


def exact_answer(case: Case, inputs: list[Array]) -> list[Array]:
    x = inputs[0]
    if case.op not in RANKING_OPS:
        return list(numpy_work(case, inputs)())
    shape, axis, k = lines_of(case)
    sizes = np.abs(inputs[-1].astype(np.float32)).reshape(shape)
    cut = np.sort(sizes, axis).take([k - 1], axis)
    if case.op == "kth_magnitude":
        return [np.asarray(cut[0], np.float64)]
    below, ties = sizes < cut, sizes == cut
    first_ties = ties & (ties.cumsum(axis, np.int32) <= k - below.sum(axis, keepdims=True))
    return [np.where((below | first_ties).reshape(x.shape), np.zeros((), x.dtype), x)]


def numpy_work(case: Case, inputs: list[Array]) -> Callable[[], Any]:
    x = inputs[0]

    def to_csr() -> tuple[Array, ...]:
        places = np.flatnonzero(x != 0)
        offsets = np.searchsorted(places, np.arange(0, x.size + 1, x.shape[1]))
        return x.ravel()[places], places % x.shape[1], offsets

    def count_overlap() -> tuple[Array]:
        a, b = (each != 0 for each in inputs)
        in_a, in_b, both = (np.count_nonzero(mask) for mask in (a, b, a & b))
        return (np.array([[x.size - in_a - in_b + both, in_b - both], [in_a - both, both]]),)

    def rank() -> Any:
        shape, axis, k = lines_of(case)
        # NumPy ranks float32 with vectors, and bfloat16 far more slowly than it converts it.
        sizes = np.abs(inputs[-1].astype(np.float32, copy=False)).reshape(shape)
        if case.op == "kth_magnitude":
            sizes.partition(k - 1)
            return sizes[k - 1]
        kept = sizes > np.partition(sizes, k - 1, axis).take([k - 1], axis)
        return (x.view(f"u{x.itemsize}").reshape(shape) * kept).view(x.dtype)

    return {"to_csr": to_csr, "count_overlap": count_overlap}.get(case.op, rank)


def torch_work(case: Case, inputs: list[Array]) -> Callable[[], Any]:
    torch = importlib.import_module("torch")
    dtype = getattr(torch, case.dtype)
    tensors = [torch.from_numpy(x.view(f"i{x.itemsize}")).view(dtype) for x in inputs]
    x = tensors[0]

    def count_overlap() -> list[Any]:
        a, b = (each.bool() for each in tensors)
        return [mask.count_nonzero() for mask in (a, b, a & b)]

    def rank() -> Any:
        shape, axis, k = lines_of(case)
        sizes = tensors[-1].abs().view(shape)
        if case.op == "kth_magnitude":
            return sizes.kthvalue(k).values
        smallest = sizes.topk(k, axis, largest=False, sorted=False).indices
        return x.view(shape).scatter(axis, smallest, 0)

    works: dict[str, Callable[[], Any]] = {
        "to_csr": x.to_sparse_csr,
        "count_overlap": count_overlap,
    }
    return works.get(case.op, rank)
