"""Native loops on NumPy's own buffers: ndops without Python, and a plain read and copy."""

import ctypes as c
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Repeat = Callable[[int], object]
"""Does a piece of work as many times as it is told."""

TYPE_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "b": 6}
"""DLPack's code for each kind of NumPy type. That of ml_dtypes' bfloat16 is V."""


class Tensor(c.Structure):
    """DLPack's DLTensor."""

    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Arguments(c.Structure):
    """ndops_args."""

    _fields_ = (
        ("i", c.POINTER(c.c_int64)),
        ("n_i", c.c_size_t),
        ("t", c.POINTER(c.c_double)),
        ("n_t", c.c_size_t),
        ("b", c.c_void_p),
        ("n_b", c.c_size_t),
        ("stream", c.c_void_p),
    )


def longs(values: Sequence[int]) -> Any:
    return (c.c_int64 * len(values))(*values)


def tensors(arrays: Sequence[Array]) -> Any:
    def view(x: Array) -> Tensor:
        strides = [stride // x.itemsize for stride in x.strides]
        kind = (TYPE_CODES[x.dtype.kind], 8 * x.itemsize, 1)
        return Tensor(x.ctypes.data, 1, 0, x.ndim, *kind, longs(x.shape), longs(strides), 0)

    return (Tensor * len(arrays))(*map(view, arrays))


def arguments(i: Sequence[int], t: Sequence[float]) -> Any:
    return c.pointer(Arguments(longs(i), len(i), (c.c_double * len(t))(*t), len(t)))


class Library:
    def __init__(self, build: Path) -> None:
        self.api = c.CDLL(str(build / "lib/libndops.so"))
        self.api.ndops_last_error.restype = c.c_char_p
        self.timing = c.CDLL(str(build / "lib/libndops_timing.so"))

    def check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self.api.ndops_last_error().decode())

    def describe(self) -> str:
        isa = c.c_char_p()
        self.check(self.api.ndops_backend(b"cpu", c.byref(isa)))
        return f"{(isa.value or b'').decode()}, {self.api.ndops_threads()} threads"

    def evaluating(
        self, op: str, inputs: Sequence[Array], i: Sequence[int], t: Sequence[float]
    ) -> Repeat:
        given = (op.encode(), tensors(inputs), c.c_size_t(len(inputs)), arguments(i, t))
        return lambda times: self.check(self.timing.repeat_evaluate(*given, c.c_size_t(times)))

    def reading(self, x: Array) -> Repeat:
        words = (c.c_void_p(x.ctypes.data), c.c_size_t(x.nbytes // 8))
        return lambda times: [self.timing.plain_read(*words) for _ in range(times)]

    def copying(self, x: Array) -> Repeat:
        out = np.empty_like(x)

        def repeat(times: int) -> None:
            for _ in range(times):
                addresses = (c.c_void_p(array.ctypes.data) for array in (out, x))
                self.timing.plain_copy(*addresses, c.c_size_t(x.nbytes))

        return repeat
