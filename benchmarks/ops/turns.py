"""Times contenders by turns, so that a burst of other work on the machine falls on all of them."""

import contextlib
import math
import os
import statistics
import threading
import time
from pathlib import Path

from library import Repeat

SHORTEST_SAMPLE = 0.003
WARM_BELOW = 0.2
LONGEST_SPIN = 1.0

# PyTorch's OpenMP threads would spin for 200 ms. This still spans the gaps between its calls.
os.environ.setdefault("KMP_BLOCKTIME", "10")


def others_are_running() -> bool:
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
            state = (thread / "stat").read_bytes().rpartition(b") ")[2][:1]
            if state == b"R" and int(thread.name) != threading.get_native_id():
                return True
    return False


def wait_for_quiet() -> None:
    """Thread pools spin after a call, on processors that the next contender needs."""
    deadline = time.perf_counter() + LONGEST_SPIN
    while others_are_running():
        if time.perf_counter() > deadline:
            raise RuntimeError("a thread pool never stops spinning; is OMP_WAIT_POLICY set?")


def seconds(repeat: Repeat, times: int = 1) -> float:
    start = time.perf_counter()
    repeat(times)
    return (time.perf_counter() - start) / times


def fastest(candidates: list[Repeat]) -> Repeat:
    """The choice has samples of its own, so that luck in them does not flatter the one chosen."""
    wait_for_quiet()
    rounds = [[seconds(candidate) for candidate in candidates] for _ in range(3)]
    times = [statistics.median(own) for own in zip(*rounds, strict=True)]
    return candidates[times.index(min(times))]


def warm_sample(repeat: Repeat) -> float:
    """The call is first repeated untimed, to warm its caches, threads and allocator."""
    start, times = time.perf_counter(), 1
    call = seconds(repeat)
    while time.perf_counter() - start < SHORTEST_SAMPLE:
        call = seconds(repeat, times)
        times *= 2
    return seconds(repeat, math.ceil(SHORTEST_SAMPLE / call))


def take_turns(contenders: dict[str, Repeat], samples: int) -> dict[str, list[float]]:
    """The time of one call in each sample."""
    taken: dict[str, list[float]] = {name: [] for name in contenders}
    warmed = set()
    for turn in range(samples):
        for name, repeat in contenders.items():
            wait_for_quiet()
            if name in warmed:
                taken[name].append(warm_sample(repeat))
                continue
            call = seconds(repeat)
            if turn == 0 and call < WARM_BELOW:
                warmed.add(name)
                call = warm_sample(repeat)
            taken[name].append(call)
    return taken
