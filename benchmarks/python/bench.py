"""What the Python package costs: a small call, the import, and the monitor in a training step.

It needs ndops, PyTorch and transformers. Contenders take turns, and each figure is a median.
"""

import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable

import ndops.torch
import numpy as np
import torch
import transformers


def by_turns(timers: dict[str, Callable[[], float]], turns: int) -> dict[str, float]:
    samples = [{name: timer() for name, timer in timers.items()} for _ in range(turns)]
    return {name: statistics.median(sample[name] for sample in samples) for name in timers}


def calls(**statements: str) -> dict[str, float]:
    array = (np.random.default_rng(0).random((5, 17)) < 0.5).astype(np.float32)
    scope = {"ndops": ndops, "np": np, "torch": torch, "array": array}
    scope |= {"tensor": torch.from_numpy(array), "fired": torch.randn(8, 512, 3072).relu()}

    def timer(statement: str) -> Callable[[], float]:
        loop = timeit.Timer(statement, globals=scope)
        times = max(loop.autorange()[0] // 10, 1)
        return lambda: loop.timeit(times) / times

    return by_turns({name: timer(statement) for name, statement in statements.items()}, 21)


def import_seconds() -> float:
    script = "import time; t = time.perf_counter(); import ndops; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-I", "-c", script]))


def training_steps() -> dict[str, float]:
    """ResNet-18 on 8 images of 224 by 224."""
    sizes = {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "num_labels": 1000}
    config = transformers.ResNetConfig(layer_type="basic", **sizes)
    model = transformers.ResNetForImageClassification(config).train()
    optimiser = torch.optim.SGD(model.parameters(), 0.001)
    images, labels = torch.randn(8, 3, 224, 224), torch.randint(1000, (8,))
    monitor = ndops.torch.ActivationMonitor(model)

    def step() -> None:
        optimiser.zero_grad()
        model(images, labels=labels).loss.backward()
        optimiser.step()

    def monitored() -> float:
        with monitor:
            return timeit.timeit(step, number=1)

    return by_turns({"monitored": monitored, "plain": lambda: timeit.timeit(step, number=1)}, 31)


def show(work: str, seconds: dict[str, float]) -> None:
    ours, theirs = seconds.values()
    times = ", ".join(f"{name} {taken * 1e6:,.3f} us" for name, taken in seconds.items())
    print(f"{work}: {times}; {ours / theirs:.3f} times as long", flush=True)


def main() -> None:
    show(
        "[5, 17] array", calls(ndops="ndops.count_nonzero(array)", NumPy="np.count_nonzero(array)")
    )
    show(
        "[5, 17] tensor",
        calls(ndops="ndops.count_nonzero(tensor)", PyTorch="torch.count_nonzero(tensor)"),
    )
    show(
        "[8, 512, 3072] by unit",
        calls(
            ndops="ndops.count_nonzero(fired, (0, 1))", PyTorch="torch.count_nonzero(fired, (0, 1))"
        ),
    )
    print(f"import ndops: {statistics.median(import_seconds() for _ in range(21)) * 1e3:.1f} ms")
    show("A training step", training_steps())


if __name__ == "__main__":
    main()
