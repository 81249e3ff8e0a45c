"""Times `ndops prune` on 2 GiB beside `cp`, as whole processes, and measures its peak memory.

The input is in the page cache. Each run starts with no output and no unwritten pages, and the
contenders take turns.
"""

import argparse
import json
import math
import multiprocessing
import os
import shutil
import statistics
import struct
import tempfile
from pathlib import Path

from bench import LAYER, run_once

RUNS = 7
FLAGS = (
    "--sparsity=0.5",
    "--sparsity=0.5 --scope=tensor",
    "--sparsity=0.5 --scope=row",
    "--nm=2:4",
)


def write_model(path: Path, dtype: str) -> None:
    """Normally distributed matrices, each with its own spread."""
    import numpy as np  # noqa: PLC0415 - only here, since a parent's memory counts into its child's

    size = math.prod(LAYER) * (2 if dtype == "BF16" else 4)
    header = {
        f"layers.{k}.weight": {"dtype": dtype, "shape": LAYER, "data_offsets": [at, at + size]}
        for k, at in enumerate(range(0, 2 << 30, size))
    }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    draw = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for _ in header:
            values = draw.standard_normal(LAYER, np.float32) * np.float32(draw.uniform(0.01, 0.04))
            file.write(values.view(np.uint16)[:, 1::2].copy() if dtype == "BF16" else values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndops", type=Path, help="the command")
    ndops = str(parser.parse_args().ndops)
    for dtype in ("BF16", "F32"):
        with tempfile.TemporaryDirectory() as folder:
            model, out = Path(folder) / "model", Path(folder) / "out"
            writer = multiprocessing.Process(target=write_model, args=(model, dtype))
            writer.start()
            writer.join()
            commands = {"cp": [str(shutil.which("cp")), "--reflink=never", str(model), str(out)]}
            for flags in FLAGS:
                commands[flags] = [ndops, "prune", str(model), "-o", str(out), *flags.split()]
            runs: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
            for _ in range(RUNS):
                for name, command in commands.items():
                    out.unlink(missing_ok=True)
                    os.sync()
                    runs[name].append(run_once(command))
            seconds = {name: statistics.median(t for t, _ in own) for name, own in runs.items()}
            for name, taken in seconds.items():
                peak = max(memory for _, memory in runs[name])
                ratio = taken / seconds["cp"]
                print(f"{dtype:5}{name:31}{taken:6.2f} s{ratio:6.2f}x cp{peak:5.0f} MB", flush=True)


if __name__ == "__main__":
    main()
