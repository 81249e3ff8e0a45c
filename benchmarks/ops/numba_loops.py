"""The ops as parallel Numba loops, written for speed.

Short lengths are constants of the compiled loop, so that it is unrolled. Indices that the compiler
cannot prove positive are unsigned, which spares a test for a negative one. Large outputs come
from NumPy, which asks for huge pages where Numba does not.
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
ONE, EIGHT = np.uint64(1), np.uint64(8)
SPARSE = 32
"""With fewer than one element in this many set, skipping zeros is faster than storing each."""

Loop = Callable[..., Any]


def parallel(loop: Loop) -> Loop:
    compiled: Loop = numba.njit(loop, parallel=True)
    return compiled


def serial(loop: Loop) -> Loop:
    compiled: Loop = numba.njit(loop, forceinline=True)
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
    def count_rows(x: Array, counts: Array) -> Array:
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
def select(cond: Array, x: Array, y: Array, out: Array) -> Array:
    for k in prange(x.size):
        a, b = x[k], y[k]  # Both are loaded, so that the choice needs no branch.
        out[k] = a if cond[k] else b
    return out


@parallel
def select_or_fill(cond: Array, x: Array, fill: float, out: Array) -> Array:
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


@serial
def next_set(x: Array, k: np.uint64, end: np.uint64) -> np.uint64:
    """The first nonzero from k on, or `end`. It skips zeros eight at a time."""
    while k + EIGHT <= end:
        found = False
        for step in range(EIGHT):
            found |= x[k + step] != 0
        if found:
            break
        k += EIGHT
    while k < end and not x[k]:
        k += ONE
    return k


@parallel
def places(x: Array, starts: Array, out: Array) -> None:
    for chunk in prange(CHUNKS):
        at, end = starts[chunk], starts[chunk + 1]
        k, last = chunk_of(x.size, chunk)
        sparse = (end - at) * SPARSE < last - k
        while at < end:
            if sparse:
                k = next_set(x, k, last)
            out[at] = k
            at += np.uint64(x[k] != 0)
            k += ONE


@parallel
def coordinates(x: Array, starts: Array, out: Array) -> None:
    width = np.uint64(x.shape[1])
    flat = x.reshape(-1)
    for chunk in prange(CHUNKS):
        at, end = starts[chunk], starts[chunk + 1]
        first, last = chunk_of(len(x), chunk)
        sparse = (end - at) * SPARSE < (last - first) * width
        for row in range(first, last):
            start = k = row * width
            stop = start + width
            while at < end:
                if sparse:
                    k = next_set(flat, k, stop)
                if k == stop:
                    break
                out[at + at], out[at + at + ONE] = row, k - start
                at += np.uint64(flat[k] != 0)
                k += ONE


@functools.cache
def masker(width: int) -> Loop:
    def mask_rows(x: Array, mask: Array, starts: Array, out: Array) -> None:
        for chunk in prange(CHUNKS):
            step = np.uint64(width)  # Outside the parallel loop it would not be a constant.
            at, end = starts[chunk], starts[chunk + 1]
            row, last = chunk_of(mask.size, chunk)
            # Scattered reads of x wait for memory, so skipping pays later than it does above.
            sparse = width > 16 or (end - at) * 8 * SPARSE < last - row
            while at < end:
                if sparse:
                    row = next_set(mask, row, last)
                for k in range(step):
                    out[at * step + k] = x[row * step + k]
                at += np.uint64(mask[row])
                row += ONE

    return parallel(mask_rows)


def nonzero(x: Array) -> Array:
    starts = chunk_starts(x.reshape(-1), x.size // len(x))
    out = np.empty((starts[-1], x.ndim), np.int64)
    (places if x.ndim == 1 else coordinates)(x, starts, out.reshape(-1))
    return out


def boolean_mask(x: Array, mask: Array) -> Array:
    width, starts = x.size // mask.size, chunk_starts(mask, 1)
    out = np.empty(int(starts[-1]) * width, x.dtype)
    masker(width)(x, mask, starts, out)
    return out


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
            rows, width = case.shape[::-1] if transposed else case.shape
            if (case.i == (0,)) != transposed:
                return partial(column_counter(width), x)
            return lambda: row_counter(width)(x, np.empty(rows, np.int64))
        case "count_nm_violations":
            return partial(violation_counter(*case.i), x)
        case "Where" | "where_np" if rank <= 2:
            return partial(nonzero, x.reshape(case.shape))
        case "select":
            loop, y = (select_or_fill, flat[2][0]) if case.form == "scalar" else (select, flat[2])
            return lambda: loop(x, flat[1], y, np.empty_like(flat[1]))
        case "boolean_mask":
            return partial(boolean_mask, *flat)
    return None
