"""What is measured, and on what data."""

import functools
import importlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from library import Array

TYPES = ("bool", "float16", "float32", "float64")
RANKING_OPS = ("kth_magnitude", "prune_smallest", "prune_nm")
VECTOR = (2**24,)
HUGE = (2**27,)
MATRIX = (4096, 8192)
TALL = (2**18, 128)
SQUARE = (4096, 4096)
POINTS = (5_600_000, 3)
FILTERS = (2048, 1024, 3, 3)
GOAL_DENSITIES = (0.01, 0.5)


@dataclass(frozen=True)
class Case:
    group: str
    op: str
    dtype: str
    shape: tuple[int, ...]
    density: float = 0.5
    i: tuple[int, ...] = ()
    t: tuple[float, ...] = ()
    form: str = ""
    """"transposed"; "rows", a mask of the first axis; "scalar", a y of one element; or "score"."""

    def __str__(self) -> str:
        return self.describe()

    def describe(self, without: str = "") -> str:
        """`without` may be "dtype" or "density", for a table that has a column for each."""
        dtype = "" if without == "dtype" else self.dtype
        density = "" if without == "density" else f"{100 * self.density:g}%"
        words = [self.op, dtype, str(list(self.shape)), density, self.form]
        words += [f"{name}={list(v)}" for name, v in (("i", self.i), ("t", self.t)) if v]
        return " ".join(filter(None, words))

    def inputs(self) -> list[Array]:
        def shaped(flat: Array) -> Array:
            if self.form == "transposed":
                return flat.reshape(self.shape[::-1]).T
            return flat.reshape(self.shape)

        size = math.prod(self.shape)
        if self.op in RANKING_OPS:
            seeds = range(2 if self.form == "score" else 1)
            return [shaped(normal(self.dtype, size, self.density, seed)) for seed in seeds]
        if self.op == "count_overlap":
            return [shaped(normal(self.dtype, size, self.density, seed)) for seed in (0, 1)]
        if self.op == "to_csr":
            return [shaped(normal(self.dtype, size, self.density, 0))]
        if self.op not in ("select", "boolean_mask"):
            return [shaped(sparse(self.dtype, size, self.density, 0))]
        x = shaped(sparse(self.dtype, size, 0.5, 1))
        if self.form == "rows":
            return [x, sparse("bool", self.shape[0], self.density, 0)]
        cond = shaped(sparse("bool", size, self.density, 0))
        if self.op == "boolean_mask":
            return [x, cond]
        if self.form == "scalar":
            return [cond, x, np.zeros((), self.dtype)]
        return [cond, x, shaped(sparse(self.dtype, size, 0.5, 2))]


@functools.lru_cache(maxsize=4)
def sparse(dtype: str, size: int, density: float, seed: int) -> Array:
    """Each element is 1 with the chance `density`, and otherwise 0."""
    draws = np.random.default_rng(seed).integers(0, 2**16, size, np.uint16)
    mask = draws < round(density * 2**16)
    if dtype == "float16":  # NumPy's own conversion is slow
        return (mask * np.float16(1).view(np.uint16)).view(np.float16)
    return mask.astype(dtype)


@functools.lru_cache(maxsize=4)
def normal(dtype: str, size: int, density: float, seed: int) -> Array:
    """Each element is drawn from a normal distribution with the chance `density`, or is 0."""
    importlib.import_module("ml_dtypes")  # which gives NumPy a bfloat16
    draws = np.random.default_rng(seed + 100).standard_normal(size, np.float32)
    return np.where(sparse("bool", size, density, seed), draws, 0).astype(dtype)


def every_op(density: float) -> Iterator[Case]:
    """The cases that are held to a share of the limit at each of GOAL_DENSITIES."""

    def case(op: str, *i: int, group: str = "", shape: tuple[int, ...] = MATRIX) -> Case:
        return Case(group or op, op, "float32", shape, density, i)

    yield case("zero_fraction")
    yield from (case("count_nonzero", axis, group="counts along axes") for axis in (0, 1))
    yield case("count_nm_violations", 2, 4, group="N:M")
    yield case("count_overlap")
    yield case("pack_mask")
    for dtype in ("float32", "bool"):
        yield Case("Where, where_np", "Where", dtype, MATRIX, density)
    yield case("where_np", group="Where, where_np", shape=VECTOR)
    yield case("select", shape=VECTOR)
    for dtype in ("float32", "bool"):
        yield Case("boolean_mask", "boolean_mask", dtype, VECTOR, density)
    yield case("to_csr")
    yield case("kth_magnitude", math.prod(MATRIX) // 2)
    yield case("prune_smallest", math.prod(MATRIX) // 2)
    yield case("prune_nm", 2, 4, 1)


def headline(dtype: str) -> Iterator[Case]:
    yield Case("zero_fraction", "zero_fraction", dtype, MATRIX)
    if dtype != "float64":
        yield from (Case("Where, where_np", "Where", dtype, MATRIX, share) for share in (0.01, 0.5))
    if dtype == "float32":
        yield Case("threshold", "zero_fraction", dtype, MATRIX, t=(0.25,))


def counts(dtype: str) -> Iterator[Case]:
    count = functools.partial(Case, "counts along axes", "count_nonzero", dtype)
    yield from (count(shape, i=(axis,)) for shape in (SQUARE, POINTS) for axis in (0, 1))
    yield count(SQUARE, i=(0,), form="transposed")
    yield count(FILTERS, i=(0, 2, 3))


def coordinates(dtype: str) -> Iterator[Case]:
    case = functools.partial(Case, "Where, where_np", dtype=dtype)
    yield from (case("Where", shape=SQUARE, density=density) for density in (0.001, 0.9))
    yield case("where_np", shape=VECTOR, density=0.5)
    yield case("where_np", shape=FILTERS, density=0.1)
    yield case("Where", shape=POINTS, density=0.1)
    yield case("Where", shape=SQUARE, density=0.1, form="transposed")


def choices(dtype: str) -> Iterator[Case]:
    select = functools.partial(Case, "select", "select", dtype)
    mask = functools.partial(Case, "boolean_mask", "boolean_mask", dtype)
    yield from (select(VECTOR, density) for density in (0.01, 0.5))
    yield from (mask(VECTOR, density) for density in (0.001, 0.01, 0.5, 0.9))
    yield select(SQUARE, form="transposed")
    yield select(SQUARE, form="scalar")
    yield mask(SQUARE, form="rows")
    yield mask(SQUARE, form="transposed")
    yield mask(POINTS, form="rows")


def pruning(dtype: str) -> Iterator[Case]:
    def case(op: str, *i: int, density: float = 1, form: str = "") -> Case:
        return Case(op, op, dtype, MATRIX, density, i, form=form)

    half = math.prod(MATRIX) // 2
    yield case("kth_magnitude", half)
    yield case("kth_magnitude", half, density=0.5)
    yield case("prune_smallest", half)
    yield case("prune_smallest", half, form="score")
    yield from (case("prune_smallest", MATRIX[axis] // 2, axis) for axis in (1, 0))
    for axis in (1, 0):
        yield Case("prune_smallest", "prune_smallest", dtype, TALL, 1, (TALL[axis] // 2, axis))
    yield from (case("prune_nm", *i) for i in ((2, 4, 1), (2, 4, 0), (4, 8, 1)))
    yield case("prune_nm", 2, 4, 1, form="score")
    yield from (case("to_csr", density=density) for density in (0.01, 0.1, 0.5))
    yield case("count_overlap", density=0.5)


def sizes(dtype: str) -> Iterator[Case]:
    """Threads start at 1 MiB of traffic, so the steps are finest around there."""
    shapes = [(5, 17)] + [(2**k // 64, 64) for k in (10, 14, 17, 18, 19, 20, 22)]
    for shape in shapes:
        for op in ("zero_fraction", "Where", "select", "boolean_mask"):
            yield Case("sizes", op, dtype, shape, 0.1)
        yield Case("sizes", "count_nonzero", dtype, shape, 0.1, i=(0,))


def goal_cases() -> list[Case]:
    return [case for density in GOAL_DENSITIES for case in every_op(density)]


def all_cases() -> list[Case]:
    return list(dict.fromkeys(cases_with_repeats()))


def cases_with_repeats() -> Iterator[Case]:
    yield from goal_cases()
    for dtype in TYPES:
        yield from headline(dtype)
        # To keep a run to minutes, each other case has two of the four types, by turns.
        others = itertools.chain(counts(dtype), coordinates(dtype), choices(dtype))
        yield from itertools.islice(others, TYPES.index(dtype) % 2, None, 2)
    yield Case("counts along axes", "count_nonzero", "bool", (2**13, 2**14), i=(1,))
    yield Case("Where, where_np", "Where", "float32", HUGE, 0.01)
    for dtype in ("float32", "bfloat16"):
        yield from pruning(dtype)
    for dtype in ("bool", "float32"):
        yield from sizes(dtype)
