"""Times ndops beside its peers and beside a plain read or copy of memory, and prints the ratios."""

import argparse
import re
import statistics
import time
import timeit
from pathlib import Path

import numpy as np
import pruning
from cases import Case, all_cases
from library import Array, Library, Repeat
from peers import PEERS, ndops_work, numpy_work, version_of
from summary import Result, draw_chart, format_time, print_summary

SAMPLES = 5
SHORTEST_SAMPLE = 0.01
PAUSE = 0.2
"""How long PyTorch's threads spin after a call, on processors that the next contender needs."""


def seconds(repeat: Repeat, hopeless: float = float("inf")) -> float:
    """The median time of one call, after a warm-up. A hopelessly slow one gets one sample."""

    def sample(times: int) -> float:
        start = time.perf_counter()
        repeat(times)
        return (time.perf_counter() - start) / times

    times = 1
    while sample(times) * times < SHORTEST_SAMPLE:
        times *= 4
    first = sample(times)
    if first > hopeless:
        return first
    return statistics.median([first] + [sample(times) for _ in range(SAMPLES - 1)])


def op_name(case: Case) -> str:
    return "where_np" if case.form == "scalar" else case.op


def exact_answer(case: Case, inputs: list[Array]) -> list[Array]:
    if case.op in pruning.OPS:
        return pruning.exact_answer(case, inputs)
    answer = numpy_work(case, inputs)()
    if case.op == "zero_fraction":
        answer = (inputs[0].size - answer) / inputs[0].size
    elif case.op == "Where":
        answer = np.transpose(answer)
    return list(answer) if case.op == "where_np" else [np.asarray(answer)]


def verify(case: Case, inputs: list[Array]) -> None:
    found = ndops_work(case, inputs)()
    outputs = found if isinstance(found, tuple) else [found]
    if not all(
        np.array_equal(*pair) for pair in zip(outputs, exact_answer(case, inputs), strict=True)
    ):
        raise AssertionError(f"{case}: the result differs from NumPy's")


def measure(library: Library, case: Case, peers: list[str]) -> Result:
    inputs = case.inputs()
    if peers:
        verify(case, inputs)
        time.sleep(PAUSE)
    result = Result(case, seconds(timeit.Timer(ndops_work(case, inputs)).timeit))
    if case.group != "sizes":
        result.native = seconds(library.evaluating(op_name(case), inputs, case.i, case.t))
    if case.group in ("zero_fraction", "threshold", "kth_magnitude"):
        result.plain["read"] = seconds(library.reading(inputs[0]))
    elif case.group in ("prune_smallest", "prune_nm"):
        result.plain["copy"] = seconds(library.copying(inputs[0]))
    for peer in peers:
        if work := PEERS[peer][1](case, inputs):
            best = min(result.peers.values(), default=float("inf"))
            result.peers[peer] = seconds(timeit.Timer(work).timeit, hopeless=1.5 * best)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--only", default="", help="a regular expression for 'group: case'")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--chart", type=Path, help="draw the ratios into this SVG file")
    options = parser.parse_args()

    library = Library(options.build)
    versions = {peer: version_of(peer) for peer in options.peers}
    print(
        f"ndops: {library.describe()}",
        *(f"{p}: {v or 'absent'}" for p, v in versions.items()),
        sep="; ",
    )
    results = []
    for case in all_cases():
        if not re.search(options.only, f"{case.group}: {case}"):
            continue
        result = measure(library, case, [peer for peer in versions if versions[peer]])
        results.append(result)
        others = result.peers | result.plain | ({"C": result.native} if result.native else {})
        print(
            f"{case!s:66} {format_time(result.ours):>9}",
            f"{result.ratio:6.1f}x " if result.peers else "",
            ", ".join(f"{name} {format_time(taken)}" for name, taken in others.items()),
            flush=True,
        )
    compared = [result for result in results if result.peers]
    if compared:
        print_summary(compared)
    if options.chart:
        draw_chart(compared, options.chart)


if __name__ == "__main__":
    main()
