"""Times `ndops prune` as a whole process, and measures its peak memory.

A model of 2 GiB is timed beside a copy that also waits for the disk, and narrow matrices beside a
square one. The input is in the page cache. Each run starts with no output and no unwritten pages,
and the contenders take turns.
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
from collections.abc import Callable
from pathlib import Path

from bench import LAYER, run_once

RUNS = 7
FLAGS = (
    "--sparsity=0.5",
    "--sparsity=0.5 --scope=global",
    "--sparsity=0.5 --scope=row",
    "--nm=2:4",
)
# Of 2^24 elements each. The first is the one that the others are held against.
MATRICES = {
    "4096 x 4096": ((2**12, 2**12), "C"),
    "2^20 x 16": ((2**20, 16), "C"),
    "16 x 2^20": ((16, 2**20), "C"),
    "4 x 2^22, Fortran": ((4, 2**22), "F"),
    "2^22 x 4, Fortran": ((2**22, 4), "F"),
}
MATRIX_FLAGS = (*FLAGS[::2], "--sparsity=0.5 --scope=row --axis=0", "--nm=2:4", "--nm=2:4 --axis=0")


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


def write_matrices(folder: Path) -> None:
    import numpy as np  # noqa: PLC0415 - as above

    for name, (shape, order) in MATRICES.items():
        values = np.random.default_rng(0).standard_normal(shape, np.float32)
        np.save(folder / name, values if order == "C" else np.asfortranarray(values))


def in_child(work: Callable[..., None], *arguments: object) -> None:
    child = multiprocessing.Process(target=work, args=arguments)
    child.start()
    child.join()


def race(title: str, commands: dict[str, list[str]], out: Path) -> None:
    """Prints each command's median time, and its ratio to that of the first."""
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for _ in range(RUNS):
        for name, command in commands.items():
            out.unlink(missing_ok=True)
            os.sync()
            runs[name].append(run_once(command))
    print(title)
    seconds = [statistics.median(taken for taken, _ in own) for own in runs.values()]
    for (name, own), taken in zip(runs.items(), seconds, strict=True):
        peak = max(memory for _, memory in own)
        print(f"  {name:31}{taken:7.3f} s{taken / seconds[0]:7.2f}x{peak:5.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndops", type=Path, help="the command")
    ndops = str(parser.parse_args().ndops)

    def prune(source: Path, out: Path, flags: str) -> list[str]:
        return [ndops, "prune", str(source), "-o", str(out), *flags.split()]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, out = folder / "model", folder / "out"
        dd = [str(shutil.which("dd")), f"if={model}", f"of={out}", "bs=1M", "status=none"]
        for dtype in ("BF16", "F32"):
            in_child(write_model, model, dtype)
            commands = {"dd conv=fdatasync": [*dd, "conv=fdatasync"], "dd": dd}
            race(dtype, commands | {flags: prune(model, out, flags) for flags in FLAGS}, out)
        in_child(write_matrices, folder)
        for out in (folder / "out.npy", folder / "out.safetensors"):
            for flags in MATRIX_FLAGS:
                commands = {each: prune(folder / f"{each}.npy", out, flags) for each in MATRICES}
                race(f"{flags} -o {out.name}", commands, out)


if __name__ == "__main__":
    main()
