"""Times `ndops report` on 2^29 weights in each format, beside bfloat16 safetensors and Python.

It needs the packages of tests_cpu/libraries/requirements.txt. The runs on a format and on bfloat16
take turns, so that their ratio holds while the machine's speed drifts.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import HERE, run_once

CASES = ["pytorch", "onnx", "int8", "fp8", "int4", "int4-zero-points", "nvfp4", "mxfp4", "gptq"]
CASES += ["gptq-act-order", "awq", "nf4", "mlx", "Q8_0", "Q4_0", "Q4_1", "Q4_K", "Q6_K", "IQ4_XS"]
CASES += ["MXFP4"]
RUNS = 11


def prepare(case: str, folder: str) -> Any:
    python = json.loads(
        subprocess.check_output([sys.executable, HERE / "dequantise.py", case, folder])
    )
    os.sync()
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndops", type=Path, help="the command")
    parser.add_argument("--cases", nargs="*", default=CASES)
    arguments = parser.parse_args()
    report = [str(arguments.ndops), "report"]

    print(
        f"{'':<18}{'ms':>7}{'MB':>5}{'/ bf16':>8}{'Python ms':>11}"
        f"{'/ ndops':>9}{'threshold ms':>14}"
    )
    with tempfile.TemporaryDirectory() as plain:
        prepare("bfloat16", plain)
        for case in arguments.cases:
            with tempfile.TemporaryDirectory() as folder:
                python = prepare(case, folder)
                total = json.loads(subprocess.check_output([*report, folder, "--json"]))["total"]
                if (total["elements"], total["zeros"]) != (2**29, python["zeros"]):
                    sys.exit(f"ndops and Python disagree on {case}: {total}, {python}")
                runs = [
                    (run_once([*report, folder]), run_once([*report, plain])) for _ in range(RUNS)
                ]
                slow = statistics.median(
                    run_once([*report, folder, "--threshold=1e-3"])[0] for _ in range(3)
                )
            seconds = statistics.median(own[0] for own, _ in runs)
            ratio = statistics.median(own[0] / other[0] for own, other in runs)
            peak = max(own[1] for own, _ in runs)
            print(
                f"{case:<18}{1000 * seconds:7.0f}{peak:5.0f}{ratio:8.2f}"
                f"{1000 * python['seconds']:11.0f}{python['seconds'] / seconds:9.1f}"
                f"{1000 * slow:14.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
