"""Looks for slow corners: times ndops beside NumPy on random shapes, views, axes and densities.

Each case follows from its number alone, so `--cases 17` runs that one again.
"""

import argparse
import functools
import math
import random
import re
import statistics
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ndops
import numpy as np
from library import Array
from summary import format_time

TYPES = ("bool", "int8", "float16", "float32", "float32", "float64", "complex128")
DENSITIES = (0.001, 0.01, 0.1, 0.5, 0.9)
TURNS = 5
SHORTEST_SAMPLE = 0.0005

Work = Callable[[], Any]
Works = tuple[Work, ...]
"""ndops's call, and then each of NumPy's ways to the same result. The fastest of those counts."""


@dataclass
class View:
    """How an array of `shape` is cut from a contiguous one."""

    shape: tuple[int, ...]
    order: list[int]
    """The axes as they lie in memory, outermost first."""
    steps: list[int]
    """0 is a broadcast axis."""
    margins: list[int]
    """How many entries of each axis are stored beyond those that are used."""

    def array(self, dtype: str, density: float, seed: int) -> Array:
        used = [(n - 1) * abs(step) + 1 for n, step in zip(self.shape, self.steps, strict=True)]
        stored = [used[axis] + self.margins[axis] for axis in self.order]
        draws = np.random.default_rng(seed).integers(0, 2**16, stored, np.uint16)
        values = (draws % 127 + 1) * (draws < density * 2**16)
        base = values.astype(dtype).transpose(np.argsort(self.order))
        cut = base[tuple(slice(length) for length in used)]
        stepped = cut[tuple(slice(None, None, step or 1) for step in self.steps)]
        return np.broadcast_to(stepped, self.shape) if 0 in self.steps else stepped


def random_shape(draw: random.Random, rank: int, largest: float) -> tuple[int, ...]:
    """From 1,000 elements up. Some axes are very short, and some are powers of two."""
    size = math.exp(draw.uniform(math.log(1000), math.log(largest)))
    shape = [draw.choice((2, 3, 4, 7)) for _ in range(rank - 1) if draw.random() < 0.35]
    weights = [draw.uniform(1, 3) for _ in range(rank - len(shape))]
    rest = size / math.prod(shape)
    for weight in weights:
        length = rest ** (weight / sum(weights))
        shape.append(2 ** math.ceil(math.log2(length)) if draw.random() < 0.3 else int(length) + 1)
    draw.shuffle(shape)
    return tuple(shape)


def random_view(draw: random.Random, shape: tuple[int, ...]) -> View:
    rank = len(shape)
    view = View(shape, list(range(rank)), [1] * rank, [0] * rank)
    for change in draw.sample(("permute", "step", "crop", "broadcast"), draw.choice((0, 1, 1, 2))):
        axis = draw.randrange(rank)
        if change == "permute":
            draw.shuffle(view.order)
        elif change == "crop":
            view.margins[axis] = draw.choice((1, 2, shape[axis]))
        else:
            view.steps[axis] = draw.choice((-1, 2, 3)) if change == "step" else 0
    return view


class Trial:
    """One case. Each op is a method."""

    OPS = ("count", "count_along", "nonzero", "argwhere", "where", "mask", "mask_along")
    OPS_ON_FLOATS = ("count_nm_violations", "to_csr", "prune", "prune_nm")

    def __init__(self, number: int, largest: float) -> None:
        self.draw = draw = random.Random(number)
        self.op = self.op_of(draw)
        self.dtype = draw.choice(TYPES[2:-1] if self.op in self.OPS_ON_FLOATS else TYPES)
        self.density = draw.choice(DENSITIES)
        shape = list(random_shape(draw, 2 if self.op == "to_csr" else draw.randint(1, 4), largest))
        self.axis = draw.randrange(len(shape))
        if "nm" in self.op:
            shape[self.axis] += -shape[self.axis] % 4
        self.view = random_view(draw, tuple(shape))
        self.x = self.view.array(self.dtype, self.density, number)
        self.words = [f"{number:4} {self.op} {100 * self.density:g}%", describe(self.x)]
        if "nm" in self.op:
            self.words.append(f"axis {self.axis}")

    @classmethod
    def op_of(cls, draw: random.Random) -> str:
        return draw.choice(3 * cls.OPS + ("mask_along",) * 3 + cls.OPS_ON_FLOATS)

    def beside(self, dtype: str) -> Array:
        """Another operand, which mostly lies as `x` does."""
        view = self.view if self.draw.random() < 0.6 else random_view(self.draw, self.x.shape)
        array = view.array(dtype, self.density, self.draw.getrandbits(32))
        self.words.append(describe(array))
        return array

    def count(self) -> Works:
        return both(ndops.count_nonzero, np.count_nonzero, self.x)

    def count_along(self) -> Works:
        axes = tuple(k for k in range(self.x.ndim) if k == self.axis or self.draw.random() < 0.3)
        self.words.append(f"axes {axes}")
        x = self.x
        return lambda: ndops.count_nonzero(x, axes), row_major(lambda: np.count_nonzero(x, axes))

    def nonzero(self) -> Works:
        return both(ndops.nonzero, np.ndarray.nonzero, self.x)

    def argwhere(self) -> Works:
        return both(ndops.argwhere, np.argwhere, self.x)

    def where(self) -> Works:
        cond, x, y = self.beside("bool"), self.x, self.beside(self.dtype)
        return lambda: ndops.where(cond, x, y), row_major(lambda: np.where(cond, x, y))

    def mask(self) -> Works:
        x, mask = self.x, self.beside("bool")
        return (
            lambda: ndops.boolean_mask(x, mask),
            lambda: x[mask],
            lambda: x.compress(mask.ravel()),
        )

    def mask_along(self) -> Works:
        x, axis = self.x, self.axis if self.draw.random() < 0.5 else 0
        mask = np.random.default_rng(0).random(x.shape[axis]) < self.density
        mask[self.draw.randrange(len(mask))] = True
        index = (*[slice(None)] * axis, mask)
        self.words.append(f"axis {axis}")
        return (
            lambda: ndops.boolean_mask(x, mask, axis),
            row_major(lambda: x[index]),
            lambda: x.compress(mask, axis),
        )

    def groups(self) -> Array:
        shape = self.x.shape
        return self.x.reshape(*shape[: self.axis], -1, 4, *shape[self.axis + 1 :])

    def count_nm_violations(self) -> Works:
        x, groups, axis = self.x, self.groups(), self.axis
        return (
            lambda: ndops.count_nm_violations(x, axis=axis),
            lambda: np.count_nonzero(np.count_nonzero(groups, axis + 1) > 2),
        )

    def to_csr(self) -> Works:
        def to_csr(x: Array) -> tuple[Array, ...]:
            rows, columns = x.nonzero()
            return x[rows, columns], columns, np.searchsorted(rows, np.arange(len(x) + 1))

        return both(ndops.to_csr, to_csr, self.x)

    def prune(self) -> Works:
        x, axis = self.x, self.axis
        self.words.append(f"axis {axis}")
        k = math.ceil(x.shape[axis] / 2)
        return lambda: ndops.prune(x, 0.5, axis=axis), row_major(lambda: pruned(x, k, axis))

    def prune_nm(self) -> Works:
        x, groups, axis = self.x, self.groups(), self.axis
        return (
            lambda: ndops.prune_nm(x, axis=axis),
            row_major(lambda: pruned(groups, 2, axis + 1).reshape(x.shape)),
        )


def pruned(x: Array, k: int, axis: int) -> Array:
    """It drops all that tie with the k-th smallest, which spares NumPy work that ndops does."""
    sizes = np.abs(x)
    result: Array = x * (sizes > np.partition(sizes, k - 1, axis).take([k - 1], axis))
    return result


def both(ours: Callable[..., Any], numpys: Callable[..., Any], *given: Array) -> Works:
    return functools.partial(ours, *given), functools.partial(numpys, *given)


def row_major(work: Work) -> Work:
    """NumPy lays some results out like their inputs. Only then is it charged for a copy."""
    return work if np.asarray(work()).flags.c_contiguous else lambda: np.ascontiguousarray(work())


def describe(x: Array) -> str:
    return f"{x.dtype}{list(x.shape)} by {[stride // x.itemsize for stride in x.strides]}"


def agree(trial: Trial, ours: Any, numpys: Any) -> bool:
    if trial.op.startswith("prune"):  # NumPy's timed way is not exact
        lines = trial.groups() if trial.op == "prune_nm" else trial.x
        axis = trial.axis + lines.ndim - trial.x.ndim
        order = np.argsort(np.abs(lines), axis, kind="stable")
        exact = lines.copy()
        np.put_along_axis(exact, order.take(range(math.ceil(lines.shape[axis] / 2)), axis), 0, axis)
        numpys = exact.reshape(trial.x.shape)
    if isinstance(ours, tuple):
        return all(np.array_equal(*pair) for pair in zip(ours, numpys, strict=True))
    return bool(np.array_equal(ours, numpys))


def medians(works: Works) -> list[float]:
    timers = [timeit.Timer(work) for work in works]
    calls = [math.ceil(SHORTEST_SAMPLE / min(timer.repeat(2, 1))) for timer in timers]
    turns = [
        [timer.timeit(times) / times for timer, times in zip(timers, calls, strict=True)]
        for _ in range(TURNS)
    ]
    return [statistics.median(samples) for samples in zip(*turns, strict=True)]


def print_summary(ratios: dict[str, list[float]]) -> None:
    print("\n| Work | Cases | Geometric mean | Least | Behind NumPy |")
    print("| --- | --: | --: | --: | --: |")
    everything = [ratio for own in ratios.values() for ratio in own]
    for op, own in [*sorted(ratios.items()), ("All", everything)]:
        mean, behind = statistics.geometric_mean(own), sum(ratio < 1 for ratio in own)
        print(f"| {op} | {len(own)} | {mean:.1f}x | {min(own):.2f}x | {behind} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", help="the numbers of single cases")
    parser.add_argument("--only", default="", help="a regular expression for the ops")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--count", type=int, default=2000, help="how many cases to run")
    parser.add_argument("--largest", type=float, default=2**23, help="in elements, roughly")
    parser.add_argument("--below", type=float, default=1, help="list the cases with a lower ratio")
    options = parser.parse_args()

    ratios: dict[str, list[float]] = {}
    for number in options.cases or range(options.first, options.first + options.count):
        if not re.search(options.only, Trial.op_of(random.Random(number))):
            continue
        trial = Trial(number, options.largest)
        works = getattr(trial, trial.op)()
        name = ", ".join(trial.words)
        if not all(agree(trial, works[0](), work()) for work in works[1:]):
            raise AssertionError(f"{name}: the result differs from NumPy's")
        ours, *others = medians(works)
        numpys = min(others)
        ratios.setdefault(trial.op, []).append(numpys / ours)
        if options.cases or numpys / ours < options.below:
            print(f"{numpys / ours:5.2f}x {format_time(ours):>9} {name}", flush=True)
    print_summary(ratios)


if __name__ == "__main__":
    main()
