"""Checks the contenders' answers against NumPy's."""

import math

import numpy as np
import pruning
from cases import Case
from library import Array
from peers import Work, numpy_work


def exact_answer(case: Case, inputs: list[Array]) -> list[Array]:
    """The outputs that ndops must give."""
    if case.op in pruning.OPS:
        return pruning.exact_answer(case, inputs)
    answer = numpy_work(case, inputs)()
    if case.op == "zero_fraction":
        answer = (inputs[0].size - answer) / inputs[0].size
    elif case.op == "Where":
        answer = np.transpose(answer)
    return list(answer) if case.op == "where_np" else [np.asarray(answer)]


def check_ours(case: Case, outputs: list[Array], exact: list[Array]) -> None:
    if not all(np.array_equal(*pair) for pair in zip(outputs, exact, strict=True)):
        raise AssertionError(f"{case}: the result differs from NumPy's")


def check_peer(case: Case, peer: str, work: Work, exact: list[Array]) -> None:
    """A peer gives its own layout and type, and its own choice among ties when it prunes."""
    if case.op in pruning.OPS:
        return
    answer = np.asarray(work())
    if case.op == "zero_fraction":
        fraction = answer if answer.dtype.kind == "f" else 1 - answer / math.prod(case.shape)
        agrees = math.isclose(fraction.item(), exact[0].item(), rel_tol=1e-6)
    elif case.op in ("Where", "where_np"):
        by_axis = exact if case.op == "where_np" else list(exact[0].T)
        answer = answer.squeeze(0) if answer.ndim == 3 else answer
        answer = np.atleast_2d(answer if len(answer) == len(by_axis) else answer.T)
        agrees = all(np.array_equal(*pair) for pair in zip(answer, by_axis, strict=True))
    else:
        agrees = np.array_equal(answer.reshape(-1), exact[0].reshape(-1))
    if not agrees:
        raise AssertionError(f"{case}: the result of {peer} differs from NumPy's")
