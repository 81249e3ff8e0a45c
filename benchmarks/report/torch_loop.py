"""The PyTorch loops that `ndops report` and `ndops diff` replace, on one safetensors file or two.

Prints, as JSON, each loop's figures and its best time of three, which leaves out the imports.
"""

import json
import sys
import time
from collections.abc import Callable

import torch
from safetensors import safe_open


def plain(weight: torch.Tensor) -> list[int]:
    """As one would first write it."""
    zero = weight == 0
    violations = (~zero).view(-1, 4).sum(1) > 2
    return [int(flags.sum()) for flags in (zero, zero.all(1), zero.all(0), violations)]


def tuned(weight: torch.Tensor) -> list[int]:
    """Never widens a flag to 64 bits."""
    nonzero = weight != 0
    in_group = nonzero.view(torch.uint8).view(-1, 4).sum(1, dtype=torch.uint8)
    return [
        nonzero.numel() - int(torch.count_nonzero(nonzero)),
        int((~nonzero.any(1)).sum()),
        int((~nonzero.any(0)).sum()),
        int(torch.count_nonzero(in_group > 2)),
    ]


def changes(before: torch.Tensor, after: torch.Tensor) -> list[int]:
    """The zeros before, the pruned and the regrown, in as few passes as it can."""
    first, second = before.bool(), after.bool()
    a, b, both = (int(torch.count_nonzero(flags)) for flags in (first, second, first & second))
    return [before.numel() - a, a - both, b - both]


def main() -> None:
    paths = sys.argv[1:]
    loops: list[Callable[..., list[int]]] = [plain, tuned] if len(paths) == 1 else [changes]
    results = {}
    for loop in loops:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            files = [safe_open(path, framework="pt") for path in paths]
            names = files[0].keys()
            figures = {name: loop(*(file.get_tensor(name) for file in files)) for name in names}
            times.append(time.perf_counter() - start)
        results[loop.__name__] = {"seconds": min(times), "figures": figures}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
