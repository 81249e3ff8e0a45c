"""Times `ndops diff` of bfloat16 safetensors against each other format, beside `ndops report`.

Each side has 2^29 weights. The diff and one report on both sides take turns, so that their ratio
holds while the machine's speed drifts. It needs what formats.py does.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import HERE, run_once
from formats import RUNS, prepare

CASES = ["other-mask", "fp8", "int4", "nf4", "Q4_K", "gptq", "awq", "fortran"]
PREFIXES = ["--drop-prefix=layers.", "--drop-prefix=blk."]


def output_of(*command: str | Path) -> Any:
    return json.loads(subprocess.check_output(command))


def race(diff: list[str], report: list[str]) -> tuple[float, float, float]:
    """The diff's seconds, their ratio to the report's, and its peak memory."""
    runs = [(run_once(diff), run_once(report)) for _ in range(RUNS)]
    return (
        statistics.median(own[0] for own, _ in runs),
        statistics.median(own[0] / other[0] for own, other in runs),
        max(own[1] for own, _ in runs),
    )


def compare_with_torch(sides: list[str], found: Any, seconds: float) -> None:
    files = [Path(side) / "model.safetensors" for side in sides]
    loop = output_of(sys.executable, HERE / "torch_loop.py", *files)["changes"]
    fields = ("zeros_before", "pruned", "regrown")
    if loop["figures"] != {each["name"]: [each[f] for f in fields] for each in found["tensors"]}:
        sys.exit("ndops and the PyTorch loop disagree")
    print(f"  PyTorch loop{1000 * loop['seconds']:7.0f}   {loop['seconds'] / seconds:.1f}x ndops")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndops", help="the command")
    parser.add_argument("--cases", nargs="*", default=CASES)
    arguments = parser.parse_args()

    print(f"{'':<14}{'ms':>7}{'/ report':>10}{'MB':>5}{'--html ms':>11}{'/ report':>10}")
    with tempfile.TemporaryDirectory() as before:
        zeros_before = prepare("bfloat16", before)["zeros"]
        for case in arguments.cases:
            with tempfile.TemporaryDirectory() as after, tempfile.TemporaryDirectory() as pages:
                zeros = (zeros_before, prepare(case, after)["zeros"])
                diff = [arguments.ndops, "diff", before, after, *PREFIXES]
                report = [arguments.ndops, "report", before, after]
                found = output_of(*diff, "--json")
                if (found["total"]["zeros_before"], found["total"]["zeros_after"]) != zeros:
                    sys.exit(f"ndops and Python disagree on {case}: {found['total']}, {zeros}")
                page = f"--html={pages}/page.html"
                seconds, ratio, peak = race(diff, report)
                page_seconds, page_ratio, page_peak = race([*diff, page], [*report, page])
                print(
                    f"{case:<14}{1000 * seconds:7.0f}{ratio:10.2f}{max(peak, page_peak):5.0f}"
                    f"{1000 * page_seconds:11.0f}{page_ratio:10.2f}",
                    flush=True,
                )
                if case == "other-mask":
                    compare_with_torch([before, after], found, seconds)


if __name__ == "__main__":
    main()
