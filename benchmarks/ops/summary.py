"""The benchmark's results as Markdown tables, a chart and JSON."""

import dataclasses
import importlib
import json
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from cases import GOAL_DENSITIES, Case, every_op
from pruning import OPS as PRUNING_OPS

OURS = "ndops"
NATIVE = "C"
"""The same call from a native loop."""
FRESH = "fresh"
"""The same call with no recycled outputs."""
LIMIT = "limit"
FRAMEWORKS = ("NumPy", "TensorFlow", "ONNX Runtime", "PyTorch")


@dataclasses.dataclass
class Result:
    case: Case
    samples: dict[str, list[float]]

    def has(self, names: Sequence[str]) -> bool:
        return any(name in self.samples for name in names)

    def time(self, name: str) -> float:
        return statistics.median(self.samples[name])

    def ratio(self, rivals: Sequence[str], ours: str = OURS) -> float:
        """How many times faster ndops is than the fastest of the rivals that took part."""
        return min(self.time(name) for name in rivals if name in self.samples) / self.time(ours)

    def __str__(self) -> str:
        share = format_share(self.ratio([LIMIT])) if self.has([LIMIT]) else ""
        lead = format_lead(self.ratio(FRAMEWORKS)) if self.has(FRAMEWORKS) else ""
        others = (f"{name} {format_time(self.time(name))}" for name in self.samples if name != OURS)
        ours = format_time(self.time(OURS))
        return f"{self.case!s:66} {ours:>9} {share:>5} {lead:>6}  {', '.join(others)}"


def format_share(ratio: float) -> str:
    return f"{ratio:.0%}"


def format_lead(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 1 else 1}f}×"


def format_time(seconds: float) -> str:
    unit, scale = (
        ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6) if seconds >= 1e-6 else ("ns", 1e9)
    )
    return f"{seconds * scale:.{1 if seconds * scale < 100 else 0}f} {unit}"


def by_group(results: list[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.case.group, []).append(result)
    return groups


def print_table(title: str, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints nothing if there are no rows. Columns of names are on the left, and figures right."""
    if rows := list(rows):
        rule = ["---" if head.startswith(("Work", "The case")) else "--:" for head in heads]
        print(f"\n{title}\n")
        for row in (heads, rule, *rows):
            print("|", " | ".join(row), "|")


def print_groups(title: str, results: list[Result], rivals: Sequence[str], ours: str) -> None:
    show = format_share if LIMIT in rivals else format_lead
    compared = [result for result in results if result.has(rivals) and result.has([ours])]
    rows = []
    for name, group in by_group(compared).items():
        ratios = [result.ratio(rivals, ours) for result in group]
        mean, least = statistics.geometric_mean(ratios), min(ratios)
        worst = group[ratios.index(least)].case
        rows.append([name, str(len(group)), show(mean), show(least), str(worst)])
    print_table(
        title, ["Work", "Cases", "Geometric mean", "Least", "The case with the least"], rows
    )


def print_goal(results: dict[Case, Result]) -> None:
    def cells(case: Case) -> list[str]:
        if (result := results.get(case)) is None:
            return ["", ""]
        return [format_time(result.time(OURS)), format_share(result.ratio([LIMIT]))]

    rows = [
        [cases[0].describe("density"), *(cell for case in cases for cell in cells(case))]
        for cases in zip(*map(every_op, GOAL_DENSITIES), strict=True)
        if any(case in results for case in cases)
    ]
    heads = [head for d in GOAL_DENSITIES for head in (f"{d:.0%} set", "Share of the limit")]
    print_table("Every op", ["Work", *heads], rows)


def print_pruning(results: dict[Case, Result]) -> None:
    types, names = ("float32", "bfloat16"), (OURS, "NumPy", "PyTorch")
    rows = []
    for case in results:
        pair = [results.get(dataclasses.replace(case, dtype=dtype)) for dtype in types]
        if case.op in PRUNING_OPS and case.dtype == types[-1]:
            times = (
                f"{1e3 * result.time(name):,.1f}" if result and result.has([name]) else ""
                for result in pair
                for name in names
            )
            rows.append([case.describe("dtype"), *times])
    heads = [f"{dtype}: {name}" if name == OURS else name for dtype in types for name in names]
    print_table("Pruning, in milliseconds", ["Work", *heads], rows)


def print_summary(results: list[Result]) -> None:
    recycling = [result for result in results if result.has([FRESH])]
    print_groups("Lead over the fastest framework", results, FRAMEWORKS, OURS)
    print_groups("Lead over Numba", results, ["Numba"], OURS)
    print_groups("Lead over Polars", results, ["Polars"], OURS)
    print_groups("Share of the limit", results, [LIMIT], OURS)
    by_case = {result.case: result for result in results}
    print_goal(by_case)
    print_pruning(by_case)
    print_groups("Large outputs, recycled: the fastest framework", recycling, FRAMEWORKS, OURS)
    print_groups("Large outputs, fresh: the fastest framework", recycling, FRAMEWORKS, FRESH)
    print_groups("Large outputs, fresh: Numba", recycling, ["Numba"], FRESH)
    print_groups("Large outputs, fresh: Polars", recycling, ["Polars"], FRESH)
    if overheads := [1 / result.ratio([NATIVE]) for result in results if result.has([NATIVE])]:
        print(f"\nPython takes {statistics.median(overheads):.3f} times as long as C, as a median")


def save_samples(versions: dict[str, str], results: list[Result], path: Path) -> None:
    """The samples are the seconds of one call, in the order in which they were taken."""
    cases = [dataclasses.asdict(result) for result in results]
    path.write_text(json.dumps({"versions": versions, "results": cases}) + "\n")


def draw_chart(results: list[Result], path: Path) -> None:
    results = [result for result in results if result.has(FRAMEWORKS)]
    plot = importlib.import_module("matplotlib.pyplot")
    plot.rcParams["svg.fonttype"] = "none"
    figure, axes = plot.subplots(figsize=(8, 5.2), layout="constrained")
    names = list(by_group(results))
    types = sorted({result.case.dtype for result in results})
    for lane, dtype in enumerate(types):
        own = [result for result in results if result.case.dtype == dtype]
        rows = [names.index(result.case.group) + 0.14 * (lane - 2) for result in own]
        axes.scatter(
            [result.ratio(FRAMEWORKS) for result in own], rows, s=14, alpha=0.75, label=dtype
        )
    ticks = [1, 2, 5, 10, 20, 50, 100]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=1)
    axes.grid(axis="x", alpha=0.3)
    axes.set_xlabel("Speed of ndops over the fastest framework, one dot a case")
    figure.legend(loc="outside upper center", ncols=len(types), frameon=False)
    figure.savefig(path, metadata={"Date": None})
