"""Times `ndops report` as a whole process, and measures its peak memory.

The files are written first, so they are in the page cache. This script stays small in memory,
because Linux counts a parent's peak into its child's.
"""

import argparse
import importlib.util
import json
import math
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
MIB = 1 << 20
LAYER = (4096, 4096)

Shape = tuple[int, ...]


def weights(size: int) -> Iterator[bytes]:
    """Random bfloat16, mostly 2:4 sparse, with some dead rows and some dense ones."""
    block = bytearray(random.Random(0).randbytes(MIB))
    for byte in (2, 3, 4, 5):
        block[16384 + byte :: 8] = bytes(len(block[16384 + byte :: 8]))
    block[-8192:] = bytes(8192)
    data = bytes(block)
    for done in range(0, size, MIB):
        yield data[: size - done]


def write_safetensors(path: Path, count: int, shape: Shape) -> None:
    size = 2 * math.prod(shape)
    with path.open("wb") as file:
        file.seek(8)
        for k in range(count):
            entry = {"dtype": "BF16", "shape": shape, "data_offsets": [k * size, (k + 1) * size]}
            file.write(f'{"," if k else "{"}"layers.{k}.weight":{json.dumps(entry)}'.encode())
        file.write(b"}" + b" " * (-(file.tell() + 1) % 8))
        header = file.tell() - 8
        file.writelines(weights(count * size))
        file.seek(0)
        file.write(struct.pack("<Q", header))


def write_npz(path: Path, count: int, shape: Shape) -> None:
    header = repr({"descr": "<f2", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for k in range(count):
            with archive.open(f"layers.{k}.weight.npy", "w", force_zip64=True) as member:
                member.write(b"\x93NUMPY\1\0\x76\0" + header.encode())
                member.writelines(weights(2 * math.prod(shape)))


CASES: dict[str, tuple[Callable[[Path, int, Shape], None], int, Shape]] = {
    "1GiB": (write_safetensors, 32, LAYER),
    "10GiB": (write_safetensors, 320, LAYER),
    "4GiB-tensor": (write_safetensors, 1, (65536, 32768)),
    "512MiB-npz": (write_npz, 2, (32768, 4096)),
    "100000-small": (write_safetensors, 100_000, (16, 16)),
}


def run_once(command: list[str]) -> tuple[float, float]:
    """The seconds that a command takes, and its peak memory in MB."""
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0
    )
    if status != 0:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(label: str, command: list[str], runs: int) -> float:
    times, peaks = zip(*(run_once(command) for _ in range(runs)), strict=True)
    median: float = statistics.median(times)
    print(f"{label:<28}{1000 * median:9.1f} ms{max(peaks):7.0f} MB", flush=True)
    return median


def read_seconds(path: Path) -> float:
    """How long all processors take just to read the file, into buffers that stay in the cache."""
    threads, size = len(os.sched_getaffinity(0)), path.stat().st_size

    def read(thread: int) -> None:
        buffer = bytearray(MIB // 2)
        with path.open("rb") as file:
            for offset in range(
                size * thread // threads, size * (thread + 1) // threads, len(buffer)
            ):
                os.preadv(file.fileno(), [buffer], offset)

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read, range(threads)))
    return time.perf_counter() - start


def compare_with_torch(report: list[str], path: Path, seconds: float) -> None:
    if not all(importlib.util.find_spec(name) for name in ("torch", "safetensors")):
        print("  PyTorch or safetensors is absent")
        return
    loops = json.loads(subprocess.check_output([sys.executable, HERE / "torch_loop.py", path]))
    fields = ("zeros", "zero_rows", "zero_columns", "nm_violations")
    tensors = json.loads(subprocess.check_output([*report, str(path), "--json"]))["tensors"]
    figures = {tensor["name"]: [tensor[field] for field in fields] for tensor in tensors}
    for name, loop in loops.items():
        if loop["figures"] != figures:
            sys.exit(f"ndops and the {name} PyTorch loop disagree")
        ratio = loop["seconds"] / seconds
        print(
            f"  {f'{name} PyTorch loop':<26}{1000 * loop['seconds']:9.1f} ms   {ratio:.1f}x ndops"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ndops", type=Path, help="the command")
    parser.add_argument("--cases", nargs="*", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    report = [str(arguments.ndops), "report"]

    measure("example network", [*report, str(HERE.parents[1] / "examples" / "fashion")], 101)
    for name in arguments.cases:
        write, count, shape = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model"
            write(path, count, shape)
            if name == "1GiB":
                os.sync()
            seconds = measure(name, [*report, str(path)], 15 if name == "1GiB" else 3)
            if name == "1GiB":
                measure("  with --html", [*report, str(path), "--html", f"{path}.html"], 15)
                plain = statistics.median(read_seconds(path) for _ in range(15))
                print(f"{'  only reading it':<28}{1000 * plain:9.1f} ms")
                compare_with_torch(report, path, seconds)


if __name__ == "__main__":
    main()
