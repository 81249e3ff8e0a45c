"""Times ndops beside PyTorch and CuPy, on their own tensors, through the C interface.

Prints Markdown tables, and fails if the answers differ. Exits 77 if neither can use a device.
"""

import argparse
import ctypes
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

DLPACK_DEVICES = {"cpu": 1, "cuda": 2}
DLPACK_TYPES = {"bool": (6, 8), "float16": (2, 16), "float32": (2, 32)}
RESULT_TYPES = {"int64": (0, 64), "float64": (2, 64)}


class Tensor(ctypes.Structure):
    """A DLTensor."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code_and_bits", ctypes.c_uint8 * 2),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    ]


class ManagedTensor(ctypes.Structure):
    """A DLManagedTensor."""

    _fields_ = [
        ("tensor", Tensor),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
    ]


class Arguments(ctypes.Structure):
    """An ndops_args with only integers."""

    _fields_ = [
        ("i", ctypes.POINTER(ctypes.c_int64)),
        ("n_i", ctypes.c_size_t),
        ("rest", ctypes.c_void_p * 5),
    ]

    @classmethod
    def of(cls, i: Sequence[int]) -> "Arguments":
        return cls((ctypes.c_int64 * len(i))(*i), len(i))


@dataclass
class Peer:
    name: str
    module: Any
    random: Callable[[int, float, str], Any]
    address: Callable[[Any], int]
    coordinates: Callable[[Any], Any]
    wait: Callable[[], None]


def pytorch(device: str) -> Peer:
    torch = importlib.import_module("torch")
    torch.zeros(1, device=device)

    def random(side: int, density: float, dtype: str) -> Any:
        return (torch.rand(side, side, device=device) < density).to(getattr(torch, dtype))

    wait = getattr(torch, device).synchronize
    return Peer("PyTorch", torch, random, lambda x: x.data_ptr(), torch.nonzero, wait)


def cupy(device: str) -> Peer:
    if device != "cuda":
        raise RuntimeError("it has only device arrays")
    module = importlib.import_module("cupy")
    module.zeros(1)

    def random(side: int, density: float, dtype: str) -> Any:
        return (module.random.random((side, side), dtype="float32") < density).astype(dtype)

    wait = module.cuda.runtime.deviceSynchronize
    return Peer("CuPy", module, random, lambda x: x.data.ptr, module.argwhere, wait)


def evaluate(library: ctypes.CDLL, op: bytes, x: Tensor) -> int:
    """Runs the op on the default stream and frees its output. Returns that output's rows."""
    out = ctypes.POINTER(ManagedTensor)()
    one, outputs = ctypes.c_size_t(1), ctypes.c_size_t()
    if library.ndops_evaluate(
        op, ctypes.byref(x), one, None, ctypes.byref(out), one, ctypes.byref(outputs)
    ):
        sys.exit(library.ndops_last_error().decode())
    result = out.contents
    rows: int = result.tensor.shape[0] if result.tensor.ndim else 1
    result.deleter(out)
    return rows


def seconds_of(call: Callable[[], object], peer: Peer, calls: int = 5, repeats: int = 7) -> float:
    """The median time of a call, over rounds of calls that end with the device idle."""
    rounds = []
    for _ in range(repeats):
        peer.wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        peer.wait()
        rounds.append((time.perf_counter() - start) / calls)
    return statistics.median(rounds)


def compare(library: ctypes.CDLL, peer: Peer, device: str, side: int) -> None:
    print(f"\n| Op | Type | Density | ndops, us | {peer.name}, us | Speed-up |")
    print("| --- " * 6 + "|")
    theirs = {"count_nonzero": peer.module.count_nonzero, "Where": peer.coordinates}
    ratios: dict[str, list[float]] = {op: [] for op in theirs}
    for dtype, code_and_bits in DLPACK_TYPES.items():
        for density in (0.001, 0.01, 0.1, 0.5):
            x = peer.random(side, density, dtype)
            shape = (ctypes.c_int64 * 2)(side, side)
            view = Tensor(peer.address(x), (DLPACK_DEVICES[device], 0), 2, code_and_bits, 1, shape)
            if evaluate(library, b"Where", view) != len(peer.coordinates(x)):
                sys.exit(f"Where and {peer.name} disagree")
            for op, function in theirs.items():
                ours = seconds_of(partial(evaluate, library, op.encode(), view), peer)
                other = seconds_of(partial(function, x), peer)
                ratios[op].append(other / ours)
                times = f"{ours * 1e6:.0f} | {other * 1e6:.0f} | {other / ours:.2f}"
                print(f"| {op} | {dtype} | {density} | {times} |")
    print()
    for op, values in ratios.items():
        print(f"{op}: {statistics.geometric_mean(values):.2f} times {peer.name} (geometric mean)")


def tensors_of(arrays: Sequence[Any]) -> Any:
    """DLTensors of contiguous PyTorch tensors."""
    return (Tensor * len(arrays))(
        *(
            Tensor(
                x.data_ptr(),
                (DLPACK_DEVICES[x.device.type], 0),
                x.ndim,
                (DLPACK_TYPES | RESULT_TYPES)[str(x.dtype).removeprefix("torch.")],
                1,
                (ctypes.c_int64 * x.ndim)(*x.shape),
            )
            for x in arrays
        )
    )


def execute(library: ctypes.CDLL, op: bytes, inputs: Any, i: Arguments, outputs: Any) -> None:
    sizes = ctypes.c_size_t(len(inputs)), ctypes.c_size_t(len(outputs))
    if library.ndops_execute(op, inputs, sizes[0], ctypes.byref(i), outputs, sizes[1]):
        sys.exit(library.ndops_last_error().decode())


@dataclass
class Case:
    op: str
    label: str
    inputs: Sequence[Any]
    i: Sequence[int]
    theirs: Callable[[], Sequence[Any]]
    """Gives the op's outputs."""


def pruning_cases(torch: Any, x: Any) -> list[Case]:
    side, half = len(x), x.numel() // 2
    sparse = x * (x.abs() > 1.645)  # a tenth is left

    def kth() -> list[Any]:
        return [x.abs().flatten().kthvalue(half).values.double()]

    def without_smallest(length: int) -> list[Any]:
        lines = x.view(-1, length)
        smallest = lines.abs().topk(length // 2, largest=False, sorted=False).indices
        return [lines.scatter(1, smallest, 0).view_as(x)]

    def csr() -> list[Any]:
        matrix = sparse.to_sparse_csr()
        return [matrix.values(), matrix.col_indices(), matrix.crow_indices()]

    def overlap() -> list[Any]:
        a, b = x != 0, sparse != 0
        counts = [(p & q).count_nonzero() for p in (~a, a) for q in (~b, b)]
        return [torch.stack(counts).view(2, 2)]

    def profile() -> list[Any]:
        kept = sparse != 0
        nonzeros, crowded = kept.count_nonzero(), (kept.view(-1, 4).sum(1) > 2).count_nonzero()
        return [x.numel() - nonzeros, kept.any(1), kept.any(0), crowded, nonzeros.view(1, 1)]

    return [
        Case("kth_magnitude", "", [x], [half], kth),
        Case("prune_smallest", "", [x], [half], partial(without_smallest, x.numel())),
        Case("prune_smallest", ", rows", [x], [side // 2, 1], partial(without_smallest, side)),
        Case("prune_nm", ", 2:4", [x], [2, 4], partial(without_smallest, 4)),
        Case("to_csr", "", [sparse], [], csr),
        Case("count_overlap", "", [x, sparse], [], overlap),
        Case("sparsity_profile", "", [sparse], [], profile),
    ]


def agree(case: Case, ours: Any, theirs: Any) -> bool:
    if not case.op.startswith("prune"):
        return bool(ours.equal(theirs))
    # PyTorch breaks ties in no set order, so only the magnitudes that each line keeps are alike.
    length = ours.numel() if len(case.i) == 1 else 4 if case.op == "prune_nm" else len(ours)
    a, b = (x.view(-1, length) for x in (ours, theirs))
    sums = (x.abs().double().sum(1) for x in (a, b))
    return bool(a.count_nonzero(1).equal(b.count_nonzero(1)) and next(sums).allclose(next(sums)))


def compare_pruning(library: ctypes.CDLL, peer: Peer, device: str, side: int) -> None:
    """ndops writes to outputs that it is given; PyTorch takes its own from its cache."""
    print(f"\n| Op | Type | ndops, us | {peer.name}, us | Speed-up |")
    print("| --- " * 5 + "|")
    torch = peer.module
    for dtype in ("float16", "float32"):
        x = torch.randn(side, side, device=device).to(getattr(torch, dtype))
        for case in pruning_cases(torch, x):
            expected = case.theirs()
            got = [each.new_zeros(each.shape) for each in expected]
            inputs, i, outputs = tensors_of(case.inputs), Arguments.of(case.i), tensors_of(got)
            ours = seconds_of(partial(execute, library, case.op.encode(), inputs, i, outputs), peer)
            if not all(map(partial(agree, case), got, expected)):
                sys.exit(f"{case.op} and {peer.name} disagree")
            other = seconds_of(case.theirs, peer, calls=1, repeats=3)  # some take seconds
            times = f"{ours * 1e6:.0f} | {other * 1e6:.0f} | {other / ours:.2f}"
            print(f"| {case.op}{case.label} | {dtype} | {times} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libndops.so")
    parser.add_argument("--device", choices=DLPACK_DEVICES, default="cuda")
    parser.add_argument("--side", type=int, default=1 << 14, help="the input is side by side")
    arguments = parser.parse_args()

    library = ctypes.CDLL(arguments.library)
    library.ndops_last_error.restype = ctypes.c_char_p
    status = 77
    for load in (pytorch, cupy):
        try:
            peer = load(arguments.device)
        except (ImportError, AssertionError, RuntimeError) as error:
            print(f"SKIPPED: {load.__name__}: {error}")
            continue
        compare(library, peer, arguments.device, arguments.side)
        if load is pytorch:
            compare_pruning(library, peer, arguments.device, arguments.side)
        status = 0
    return status


if __name__ == "__main__":
    sys.exit(main())
