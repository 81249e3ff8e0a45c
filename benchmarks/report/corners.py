"""Times `ndops report` on inputs that are hard for it, each in turns with an easy one.

It needs NumPy. Another process writes the files, because Linux counts a parent's peak memory into
its child's.
"""

import argparse
import os
import statistics
import tempfile
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from bench import run_once

RUNS = 3
ENTRIES = 2_000_000
IN_ROW = 100
COLUMNS = 1_000_003  # a prime, so that equal steps along a row never meet


def save_npz(path: Path, deflate: bool, **arrays: Any) -> None:
    """As numpy.savez does, but at zlib's fastest level."""
    import numpy as np

    method = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asanyarray(array))


def write_sparse(path: Path, layout: str, entries: int, deflate: bool) -> None:
    """CSR with unsorted rows, or COO in no order at all, as scipy.sparse.save_npz lays them out."""
    import numpy as np

    random = np.random.default_rng(0)
    rows = entries // IN_ROW
    start, step = random.integers(1, COLUMNS, (2, rows, 1), dtype=np.int32)
    columns = ((start + step * np.arange(IN_ROW, dtype=np.int32)) % COLUMNS).ravel()
    if layout == "csr":
        indexes = {"indices": columns, "indptr": np.arange(0, entries + 1, IN_ROW, dtype=np.int32)}
    else:
        order = random.permutation(entries)
        indexes = {"row": (order // IN_ROW).astype(np.int32), "col": columns[order]}
    data = np.ones(entries, np.float32)
    save_npz(path, deflate, format=layout.encode(), shape=[rows, COLUMNS], data=data, **indexes)


def weights(shape: tuple[int, ...], order: Any = "C") -> Any:
    """Float32 of a few levels, half of them zero."""
    import numpy as np

    levels = np.random.default_rng(0).integers(-15, 16, 1 << 20).clip(0).astype(np.float32)
    return np.resize(levels, np.prod(shape)).reshape(shape, order=order)


def write_npy(path: Path, shape: tuple[int, ...], order: str) -> None:
    import numpy as np

    np.save(path, weights(shape, order))


def write_npz(path: Path, shape: tuple[int, ...], deflate: bool) -> None:
    save_npz(path, deflate, w=weights(shape))


def write_folder(path: Path, files: int, shape: tuple[int, ...]) -> None:
    path.mkdir()
    write_npz(path / "0.npz", shape, True)
    for k in range(1, files):
        (path / f"{k}.npz").write_bytes((path / "0.npz").read_bytes())


def compare(hard: str, easy: str, commands: list[list[str]], threads: str = "") -> None:
    """`threads` limits the second command."""
    own, other = [], []
    for _ in range(RUNS):
        own.append(run_once(commands[0]))
        other.append(
            run_once(["/usr/bin/env", f"NDOPS_THREADS={threads}", *commands[1]])
            if threads
            else run_once(commands[1])
        )
    first, second = (statistics.median(run[0] for run in runs) for runs in (own, other))
    peak = max(run[1] for run in own)
    print(
        f"| {hard} | {1000 * first:,.0f} ms | {peak:.0f} MB | {easy} | {1000 * second:,.0f} ms "
        f"| {first / second:.2f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndops", type=Path, help="the command")
    report = [str(parser.parse_args().ndops), "report"]
    print("| Hard case | Time | Peak memory | Easy case | Time | Hard ÷ easy |")
    print("| --- | --: | --: | --- | --: | --: |")

    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:

        def on(name: str, write: Callable[..., None], *arguments: Any) -> list[str]:
            writer.submit(write, Path(folder, name), *arguments).result()
            return [*report, os.path.join(folder, name)]

        for label, layout, deflate in (
            ("unsorted CSR, deflated", "csr", True),
            ("shuffled COO, stored", "coo", False),
        ):
            large = on("a.npz", write_sparse, layout, 10 * ENTRIES, deflate)
            small = on("b.npz", write_sparse, layout, ENTRIES, deflate)
            compare(f"{label}, {10 * ENTRIES:,} entries", "a tenth of them", [large, small])

        for files, shape in ((8, (2048, 2048)), (2000, (128, 128))):
            many = on(str(files), write_folder, files, shape)
            label = f"{files:,} deflated npz files of {list(shape)}"
            compare(label, "on one thread", [many, many], threads="1")

        for label, outer, deflate in (("stored", 8, False), ("deflated", 1, True)):
            plain = on("a.npz", write_npz, (outer, 64, 512, 512), deflate)
            label += f" npz [{outer}, 64, 512, 512], `--nm 8:64`"
            compare(
                label, "2:4 along the last axis", [[*plain, "--nm=8:64"], [*plain, "--nm-axis=-1"]]
            )

        plain = on("a.npy", write_npy, (3, 3, 2048, 4096), "F")
        page = [*plain, "--html", os.path.join(folder, "page.html")]
        label = "Fortran-order [3, 3, 2048, 4096], `--html`"
        compare(label, "without `--html`", [page, plain])
        matrix = on("b.npy", write_npy, (18432, 4096), "C")
        compare("the same", "row-major [18432, 4096], without `--html`", [page, matrix])


if __name__ == "__main__":
    main()
