"""Native loops on NumPy's own buffers: ndops without Python, and the limit."""

import ctypes as c
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

Array = np.ndarray[Any, Any]
Repeat = Callable[[int], object]
"""Does a piece of work as many times as it is told."""

KEPT_FROM = 4 << 20
"""The size in bytes from which ndops recycles an output."""
LINE = 64
READINGS = ((1, 0), (2, 0), (4, 0), (8, 0), (1, 32), (4, 32))
"""The streams and linesAhead of each Manner of timing.cpp that is tried."""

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


def check(api: c.CDLL, status: int) -> None:
    if status != 0:
        api.ndops_last_error.restype = c.c_char_p
        raise RuntimeError(api.ndops_last_error().decode())


def lines_in(x: Array, size: int) -> tuple[int, int]:
    """The address and the number of the whole cache lines in the first `size` bytes of x."""
    skipped = -x.ctypes.data % LINE
    return x.ctypes.data + skipped, max(size - skipped, 0) // LINE


class Library:
    def __init__(self, build: Path) -> None:
        self.api = c.CDLL(str(build / "lib/libndops.so"))
        self.timing = c.CDLL(str(build / "lib/libndops_timing.so"))
        with tempfile.TemporaryDirectory(dir=build) as folder:
            self.fresh_api = c.CDLL(shutil.copy(build / "lib/libndops.so", folder))
        # Each copy reads NDOPS_KEEP_MB once, when it first frees a large output.
        large = [np.ones(KEPT_FROM // 8, bool)]
        self.evaluating("Where", large, (), ())(1)
        with mock.patch.dict(os.environ, NDOPS_KEEP_MB="0"):
            self.evaluating("Where", large, (), (), fresh=True)(1)

    def describe(self) -> str:
        isa = c.c_char_p()
        check(self.api, self.api.ndops_backend(b"cpu", c.byref(isa)))
        return f"{(isa.value or b'').decode()}, {self.api.ndops_threads()} threads"

    def evaluating(
        self,
        op: str,
        inputs: Sequence[Array],
        i: Sequence[int],
        t: Sequence[float],
        *,
        fresh: bool = False,
    ) -> Repeat:
        """With `fresh`, the calls go to a copy of the library that recycles no output."""
        api = self.fresh_api if fresh else self.api
        call = (op.encode(), tensors(inputs), c.c_size_t(len(inputs)), arguments(i, t))
        loop = self.timing.repeat_evaluate
        return lambda times: check(api, loop(api.ndops_evaluate, *call, c.c_size_t(times)))

    def moving(self, reads: Sequence[tuple[Array, int]], written: int) -> list[Repeat]:
        """Each manner of reading so many bytes of each dense array, and of writing `written`."""
        inputs = longs([word for x, size in reads for word in lines_in(x, size)])
        out = np.ones(written + LINE, np.uint8)

        def loop(*manner: int) -> Repeat:
            def repeat(times: int) -> None:
                given = (inputs, c.c_size_t(len(reads)), longs(lines_in(out, out.size)))
                for _ in range(times):
                    self.timing.move_plainly(*given, longs(manner))

            return repeat

        stores = (False, True) if written >= LINE else (False,)
        return [loop(*reading, streaming) for reading in READINGS for streaming in stores]
