"""The ops as parallel Numba loops, written for speed.

Short lengths are constants of the compiled loop, so that it is unrolled. Indices that the compiler
cannot prove positive are unsigned, which spares a test for a negative one.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from cases import Case
from library import Array
from numba import prange

CHUNKS = 8 * numba.get_num_threads()
SPARSE = 32
"""With fewer than one element in this many set, a branch is faster than a store of each."""

Loop = Callable[..., Any]


def parallel(loop: Loop) -> Loop:
    compiled: Loop = numba.njit(loop, parallel=True)
    return compiled


def serial(loop: Loop) -> Loop:
    compiled: Loop = numba.njit(loop)
    return compiled


@parallel
def count(x: Array) -> int:
    total = 0
    for k in prange(x.size):
        total += x[k] != 0
    return total


@parallel
def count_above(x: Array, threshold: float) -> int:
    total = 0
    for k in prange(x.size):
        total += abs(x[k]) > threshold
    return total


@functools.cache
def row_counter(width: int) -> Loop:
    def count_rows(x: Array) -> Array:
        counts = np.empty(x.size // width, np.int64)
        for row in prange(counts.size):
            total = 0
            for k in range(width):
                total += x[np.uint64(row * width + k)] != 0
            counts[row] = total
        return counts

    return parallel(count_rows)


@functools.cache
def column_counter(width: int) -> Loop:
    def count_columns(x: Array) -> Any:
        rows = x.size // width
        parts = np.empty((CHUNKS, width), np.int32)
        for chunk in prange(CHUNKS):
            counts = np.zeros(width, np.int32)
            for row in range(rows * chunk // CHUNKS, rows * (chunk + 1) // CHUNKS):
                for k in range(width):
                    counts[k] += x[np.uint64(row * width + k)] != 0
            for k in range(width):
                parts[chunk, k] = counts[k]
        return parts.sum(axis=0)

    return parallel(count_columns)


@functools.cache
def violation_counter(n: int, m: int) -> Loop:
    def count_violations(x: Array) -> int:
        total = 0
        for group in prange(x.size // m):
            nonzeros = 0
            for k in range(m):
                nonzeros += x[np.uint64(group * m + k)] != 0
            total += nonzeros > n
        return total

    return parallel(count_violations)


@parallel
def select(cond: Array, x: Array, y: Array) -> Array:
    out = np.empty_like(x)
    for k in prange(x.size):
        a, b = x[k], y[k]  # Both are loaded, so that the choice needs no branch.
        out[k] = a if cond[k] else b
    return out


@parallel
def select_or_fill(cond: Array, x: Array, fill: float) -> Array:
    out = np.empty_like(x)
    for k in prange(x.size):
        a = x[k]
        out[k] = a if cond[k] else fill
    return out


@serial
def chunk_of(length: int, chunk: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(length * chunk // CHUNKS), np.uint64(length * (chunk + 1) // CHUNKS)


@parallel
def chunk_starts(x: Array, width: int) -> Array:
    """The first pass: where the results of each chunk of rows start, and where the last end."""
    counts = np.empty(CHUNKS + 1, np.uint64)
    counts[0] = 0
    for chunk in prange(CHUNKS):
        first, last = chunk_of(x.size // width, chunk)
        total = 0
        for k in range(first * np.uint64(width), last * np.uint64(width)):
            total += x[k] != 0
        counts[chunk + 1] = total
    return counts.cumsum()


@parallel
def places(x: Array) -> Array:
    starts = chunk_starts(x, 1)
    out = np.empty(starts[-1], np.int64)
    for chunk in prange(CHUNKS):
        at, end = starts[chunk], starts[chunk + 1]
        first, last = chunk_of(x.size, chunk)
        if (end - at) * SPARSE < last - first:
            for k in range(first, last):
                if x[k]:
                    out[at] = k
                    at += np.uint64(1)
        else:
            while at < end:
                out[at] = first
                at += np.uint64(x[first] != 0)
                first += np.uint64(1)
    return out


@parallel
def coordinates(x: Array, width: int) -> Array:
    starts = chunk_starts(x, width)
    out = np.empty((np.int64(starts[-1]), 2), np.int64)
    for chunk in prange(CHUNKS):
        at, end = starts[chunk], starts[chunk + 1]
        first, last = chunk_of(x.size // width, chunk)
        sparse = (end - at) * SPARSE < (last - first) * width
        for row in range(first, last):
            start = row * np.uint64(width)
            if sparse:
                for k in range(np.uint64(width)):
                    if x[start + k]:
                        out[at, 0], out[at, 1] = row, k
                        at += np.uint64(1)
            else:
                for k in range(np.uint64(width)):
                    if at == end:
                        break
                    out[at, 0], out[at, 1] = row, k
                    at += np.uint64(x[start + k] != 0)
    return out


@functools.cache
def masker(width: int) -> Loop:
    def mask_rows(x: Array, mask: Array) -> Array:
        starts = chunk_starts(mask, 1)
        step = np.uint64(width)
        out = np.empty(starts[-1] * step, x.dtype)
        for chunk in prange(CHUNKS):
            at, end = starts[chunk], starts[chunk + 1]
            first, last = chunk_of(mask.size, chunk)
            if width > 16 or (end - at) * SPARSE < last - first:
                for row in range(first, last):
                    if mask[row]:
                        for k in range(step):
                            out[at * step + k] = x[row * step + k]
                        at += np.uint64(1)
            else:
                while at < end:
                    for k in range(step):
                        out[at * step + k] = x[first * step + k]
                    at += np.uint64(mask[first])
                    first += np.uint64(1)
        return out

    return parallel(mask_rows)


def work(case: Case, inputs: list[Array]) -> Callable[[], Any] | None:
    """Numba has no 16-bit floats. A transposed view would need tiles, except to be counted."""
    transposed = case.form == "transposed"
    if "16" in case.dtype or (transposed and case.op != "count_nonzero"):
        return None
    flat = [x.ravel("K").view(np.uint8 if x.dtype == bool else x.dtype) for x in inputs]
    x, partial, rank = flat[0], functools.partial, len(case.shape)
    match case.op:
        case "zero_fraction" if case.t:
            return partial(count_above, x, x.dtype.type(case.t[0]))
        case "zero_fraction":
            return partial(count, x)
        case "count_nonzero" if rank == 2:
            counter = row_counter if (case.i == (1,)) != transposed else column_counter
            return partial(counter(case.shape[0 if transposed else 1]), x)
        case "count_nm_violations":
            return partial(violation_counter(*case.i), x)
        case "Where" | "where_np" if rank == 1:
            return partial(places, x)
        case "Where" if rank == 2:
            return partial(coordinates, x, case.shape[1])
        case "select" if case.form == "scalar":
            return partial(select_or_fill, x, flat[1], flat[2][0])
        case "select":
            return partial(select, *flat)
        case "boolean_mask":
            return partial(masker(x.size // flat[1].size), *flat)
    return None
