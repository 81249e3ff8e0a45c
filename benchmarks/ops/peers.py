"""The usual call for a case, in ndops and in each peer. None means that it has none."""

import functools
import importlib
import os
import timeit
from collections.abc import Callable
from typing import Any

import ndops
import numpy as np
import pruning
from cases import Case
from library import Array

Work = Callable[[], Any]
Peer = Callable[[Case, list[Array]], Work | None]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def ndops_work(case: Case, inputs: list[Array]) -> Work:
    x, i, partial = inputs[0], case.i, functools.partial
    score = inputs[-1] if case.form == "score" else None
    threshold: dict[str, Any] = {"threshold": case.t[0]} if case.t else {}
    works: dict[str, Work] = {
        "zero_fraction": partial(ndops.zero_fraction, x, **threshold),
        "count_nonzero": partial(ndops.count_nonzero, x, i),
        "count_nm_violations": lambda: ndops.count_nm_violations(x, i[0], i[1]),
        "Where": partial(ndops.argwhere, x),
        "where_np": partial(ndops.nonzero, x),
        "select": partial(ndops.where, *inputs),
        "boolean_mask": partial(ndops.boolean_mask, x, inputs[-1]),
        "kth_magnitude": lambda: ndops.magnitude_threshold(x, i[0] / x.size),
        "prune_smallest": lambda: ndops.prune(x, 0.5, axis=i[1] if i[1:] else None, score=score),
        "prune_nm": lambda: ndops.prune_nm(x, i[0], i[1], axis=i[2], score=score),
        "to_csr": partial(ndops.to_csr, x),
        "count_overlap": partial(ndops.call, "count_overlap", *inputs),
        "pack_mask": partial(ndops.call, "pack_mask", x),
    }
    return works[case.op]


def numpy_work(case: Case, inputs: list[Array]) -> Work:
    if case.op in pruning.OPS:
        return pruning.numpy_work(case, inputs)
    x = inputs[0]
    if case.op == "boolean_mask":
        mask, axis = inputs[1], 0 if case.form == "rows" else None
        ways = (lambda: x[mask], lambda: x.compress(mask.ravel(), axis))
        return min(ways, key=lambda way: min(timeit.repeat(way, repeat=3, number=1)))
    if case.t:
        return lambda: np.count_nonzero(np.abs(x) > case.t[0])
    works: dict[str, Work] = {
        "zero_fraction": functools.partial(np.count_nonzero, x),
        "count_nonzero": functools.partial(np.count_nonzero, x, axis=case.i),
        "count_nm_violations": lambda: np.count_nonzero(
            np.count_nonzero(x.reshape(-1, case.i[1]), axis=1) > case.i[0]
        ),
        "Where": x.nonzero,  # faster than argwhere, which copies its result
        "where_np": x.nonzero,
        "select": functools.partial(np.where, *inputs),
        "pack_mask": lambda: np.packbits(x != 0, bitorder="little"),
    }
    return works[case.op]


def torch_work(case: Case, inputs: list[Array]) -> Work | None:
    if case.op in pruning.OPS:
        return pruning.torch_work(case, inputs)
    torch = importlib.import_module("torch")
    tensors = [torch.from_numpy(array) for array in inputs]
    x = tensors[0]
    if case.t:
        return lambda: torch.count_nonzero(x.abs() > case.t[0])
    works: dict[str, Work] = {
        "zero_fraction": x.count_nonzero,
        "count_nonzero": functools.partial(x.count_nonzero, dim=case.i),
        "count_nm_violations": lambda: (x.view(-1, case.i[1]).count_nonzero(1) > case.i[0]).sum(),
        "Where": x.nonzero,
        "where_np": functools.partial(x.nonzero, as_tuple=True),
        "select": functools.partial(torch.where, *tensors),
        "boolean_mask": functools.partial(x.__getitem__, tensors[-1]),
    }
    return works.get(case.op)


def tensorflow_work(case: Case, inputs: list[Array]) -> Work | None:
    """Its tensors have no strides, and are copies of the inputs, made before the clock starts."""
    if case.form == "transposed" or case.t or case.op in pruning.OPS:
        return None
    tf = importlib.import_module("tensorflow")
    tensors = [tf.constant(array) for array in inputs]
    if case.op in ("Where", "where_np") and case.dtype == "float16":  # which tf.where refuses
        return lambda: tf.where(tensors[0] != 0)
    works: dict[str, Work] = {
        "zero_fraction": functools.partial(tf.math.zero_fraction, *tensors),
        "count_nonzero": functools.partial(tf.math.count_nonzero, *tensors, axis=case.i),
        "Where": functools.partial(tf.where, *tensors),
        "where_np": functools.partial(tf.where, *tensors),
        "select": functools.partial(tf.where, *tensors),
        "boolean_mask": functools.partial(tf.boolean_mask, *tensors),
    }
    return works.get(case.op)


def onnx_work(case: Case, inputs: list[Array]) -> Work | None:
    """A graph of the fewest nodes, with the default arena, which reuses the outputs' memory."""
    lacking = ("count_nm_violations", "pack_mask", *pruning.OPS)
    if case.form == "transposed" or case.t or case.op in lacking:
        return None
    onnx = importlib.import_module("onnx")
    runtime = importlib.import_module("onnxruntime")
    node = onnx.helper.make_node
    feed = {f"x{n}": array for n, array in enumerate(inputs)}
    if case.op in ("zero_fraction", "count_nonzero"):
        axes = onnx.numpy_helper.from_array(np.array(case.i, np.int64))
        nodes = [
            node("Cast", ["x0"], ["set"], to=onnx.TensorProto.BOOL),
            node("Cast", ["set"], ["ones"], to=onnx.TensorProto.INT64),
            node("Constant", [], ["axes"], value=axes),
            node("ReduceSum", ["ones", "axes"], ["y"], keepdims=0),
        ]
    elif case.op == "boolean_mask":
        feed["x1"] = feed["x1"].reshape(-1)
        nodes = [node("Compress", list(feed), ["y"], axis=0 if case.form == "rows" else None)]
    else:
        nodes = [node("Where" if case.op == "select" else "NonZero", list(feed), ["y"])]
    sources = [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
        )
        for name, x in feed.items()
    ]
    graph = onnx.helper.make_graph(nodes, "case", sources, [onnx.ValueInfoProto(name="y")])
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", 18)], ir_version=9
    )
    runtime.set_default_logger_severity(3)
    try:
        session = runtime.InferenceSession(model.SerializeToString())
    except runtime.capi.onnxruntime_pybind11_state.NotImplemented:
        return None
    return functools.partial(session.run, None, feed)


def numba_work(case: Case, inputs: list[Array]) -> Work | None:
    work: Work | None = importlib.import_module("numba_loops").work(case, inputs)
    return work


def polars_work(case: Case, inputs: list[Array]) -> Work | None:
    """A Series has one axis. It is made before the clock starts, which packs Booleans into bits."""
    if case.form in ("transposed", "rows") or case.op in pruning.OPS:
        return None
    polars = importlib.import_module("polars")
    series = [polars.Series(array.reshape(-1)) for array in inputs]
    x, is_bool = series[0], case.dtype == "bool"
    match case.op:
        case "zero_fraction" if case.t:
            return lambda: (x.abs() > case.t[0]).sum()
        case "zero_fraction" if not is_bool:  # A Boolean Series remembers its count.
            return lambda: (x != 0).sum()
        case "Where" | "where_np" if len(case.shape) == 1:
            return lambda: (x if is_bool else x != 0).arg_true()
        case "select":
            return functools.partial(series[1].zip_with, x, series[2])
        case "boolean_mask":
            return functools.partial(x.filter, series[1])
    return None


PEERS: dict[str, tuple[str, Peer]] = {
    "NumPy": ("numpy", numpy_work),
    "TensorFlow": ("tensorflow", tensorflow_work),
    "ONNX Runtime": ("onnxruntime", onnx_work),
    "PyTorch": ("torch", torch_work),
    "Numba": ("numba", numba_work),
    "Polars": ("polars", polars_work),
}


def version_of(peer: str) -> str | None:
    try:
        return str(importlib.import_module(PEERS[peer][0]).__version__)
    except ImportError:
        return None
