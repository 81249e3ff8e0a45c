"""The benchmark's results as a table and a chart."""

import importlib
import statistics
from dataclasses import dataclass, field
from pathlib import Path

from cases import Case


@dataclass
class Result:
    case: Case
    ours: float
    native: float | None = None
    """The time of the same call from a native loop."""
    plain: dict[str, float] = field(default_factory=dict)
    """The time of a plain "read" or "copy" of the first input."""
    peers: dict[str, float] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        """How many times faster ndops is than the fastest peer."""
        return min(self.peers.values()) / self.ours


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


def print_summary(results: list[Result]) -> None:
    print("\n| Work | Cases | Geometric mean | Least | The case with the least lead |")
    print("| --- | --: | --: | --: | --- |")
    for name, group in by_group(results).items():
        mean = statistics.geometric_mean(result.ratio for result in group)
        least = min(group, key=lambda result: result.ratio)
        print(f"| {name} | {len(group)} | {mean:.1f}x | {least.ratio:.1f}x | {least.case} |")
    print()
    if overheads := [result.ours / result.native for result in results if result.native]:
        print(f"Python takes {statistics.median(overheads):.3f} times as long as C, as a median")
    for result in results:
        for work, taken in result.plain.items():
            print(f"{result.case}: {result.ours / taken:.2f} times as long as a plain {work}")


def draw_chart(results: list[Result], path: Path) -> None:
    plot = importlib.import_module("matplotlib.pyplot")
    plot.rcParams["svg.fonttype"] = "none"
    figure, axes = plot.subplots(figsize=(8, 5.2), layout="constrained")
    names = list(by_group(results))
    types = sorted({result.case.dtype for result in results})
    for lane, dtype in enumerate(types):
        own = [result for result in results if result.case.dtype == dtype]
        rows = [names.index(result.case.group) + 0.14 * (lane - 2) for result in own]
        axes.scatter([result.ratio for result in own], rows, s=14, alpha=0.75, label=dtype)
    ticks = [1, 2, 5, 10, 20, 50, 100]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=1)
    axes.grid(axis="x", alpha=0.3)
    axes.set_xlabel("Speed of ndops over the fastest peer, one dot a case")
    figure.legend(loc="outside upper center", ncols=len(types), frameon=False)
    figure.savefig(path, metadata={"Date": None})
