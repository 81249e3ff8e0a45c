"""Reports and checkpoints, against the command."""

import html
import json
import pickle
import re

import ml_dtypes
import ndops
import numpy as np
import pytest
from support import EXAMPLE, python


def test_a_report_is_the_commands(tmp_path):
    flags = ["--weights", "--exclude=head*", "--exclude=*3*", "--threshold=0.01", "--nm=1:2"]
    flags += ["--nm-axis=0", "--min-sparsity=0.1", "--max-sparsity=0.99", "--each"]
    found = ndops.report(
        EXAMPLE,
        weights=True,
        exclude=["head*", "*3*"],
        threshold=0.01,
        nm=(1, 2),
        nm_axis=0,
        min_sparsity=0.1,
        max_sparsity=0.99,
        each=True,
    )
    command = ["-m", "ndops", "report", EXAMPLE, *flags]
    assert found.passed
    assert found.to_dict() == json.loads(python(*command, "--json"))
    assert found.zero_fraction == found.to_dict()["total"]["zero_fraction"]
    table = python(*command, "--html", tmp_path / "theirs.html")
    assert str(found) == table + "\n".join(found.messages)
    found.save_html(tmp_path / "ours.html")
    page = (tmp_path / "theirs.html").read_text()
    assert (tmp_path / "ours.html").read_text() == page
    assert (
        html.unescape(
            re.fullmatch(r'<iframe [^<>]*srcdoc="([^<>"]*)"></iframe>', found._repr_html_())[1]
        )
        == page
    )


def test_arrays_give_the_figures_of_their_file():
    def figures(found):
        return [tensor | {"file": ""} for tensor in found.to_dict()["tensors"]]

    arrays = {name: np.asfortranarray(x) for name, x in ndops.load(EXAMPLE).items()}
    assert figures(ndops.report(arrays)) == figures(ndops.report([EXAMPLE]))


def test_a_failed_gate_says_why_and_names_stay_text():
    found = ndops.report({"\x1b[31m": np.ones((2, 4))}, require_nm=True)
    assert not found.passed
    assert found.messages[0] in str(found)
    assert "\x1b" not in str(found)


def test_what_cannot_be_read_or_written_raises(tmp_path):
    np.save(tmp_path / "w.npy", np.ones(2))
    for kind, cause, work in (
        (OSError, "No such file", lambda: ndops.report(tmp_path / "none")),
        (OSError, "No such file", lambda: ndops.load(tmp_path / "none")),
        (OSError, "cannot write", lambda: ndops.report(EXAMPLE).save_html(tmp_path / "no/p.html")),
        (OSError, "overwrite", lambda: ndops.report(EXAMPLE).save_html(tmp_path / "w.npy")),
        (ValueError, "null", lambda: ndops.report(f"{EXAMPLE}\0x")),
        (ValueError, "N:M", lambda: ndops.report(EXAMPLE, nm=(5, 4))),
        (TypeError, "'model', of type dict", lambda: ndops.report({"model": {}})),
        (TypeError, "a name for each array", lambda: ndops.report(np.ones(2))),
    ):
        with pytest.raises(kind, match=cause):
            work()


def test_a_diff_is_the_commands_and_numpys(tmp_path):
    before = dict(ndops.load(EXAMPLE))
    random = np.random.default_rng(0)
    after = {f"net.{name}": random.integers(0, 2, x.shape[::-1]).T for name, x in before.items()}
    np.savez(tmp_path / "after.npz", **after)
    found = ndops.diff(EXAMPLE, tmp_path / "after.npz", by="layer", drop_prefix="net.")
    command = ["-m", "ndops", "diff", EXAMPLE, tmp_path / "after.npz"]
    command += ["--by=layer", "--drop-prefix=net."]
    assert found.to_dict() == json.loads(python(*command, "--json"))
    assert f"{found}\n" == python(*command)

    pairs = [(x != 0, after[f"net.{name}"] != 0) for name, x in before.items()]
    changes = (sum((a & ~b).sum() for a, b in pairs), sum((b & ~a).sum() for a, b in pairs))
    for source in (EXAMPLE, before):
        found = ndops.diff(source, after, drop_prefix=["net."], keeps_zeros=True)
        assert (found.pruned, found.regrown, found.passed) == (*changes, False)
    with pytest.raises(OSError, match="No such file"):
        ndops.diff(before, tmp_path / "none")


def test_a_checkpoint_is_a_lazy_mapping(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, w10=np.arange(6).reshape(2, 3).T, w2=np.ones(2, ">f4"), names=["a"])
    tensors = ndops.load(path)
    assert list(tensors) == ["w2", "w10"]
    assert tensors["w10"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert tensors.get("w3") is None
    assert pickle.loads(pickle.dumps(tensors))["w2"].tolist() == [1, 1]
    with pytest.raises(OSError, match="'names' cannot be used"):
        tensors["names"]
    path.write_bytes(b"")
    assert "w2" in tensors
    with pytest.raises(OSError, match="while it was read"):
        tensors["w2"]


def test_bfloat16_loads_with_or_without_ml_dtypes(tmp_path):
    np.save(tmp_path / "w.npy", np.array([1.5, -3], ml_dtypes.bfloat16))
    assert ndops.load(tmp_path)["w"].dtype == ml_dtypes.bfloat16
    script = "import sys, ndops; sys.modules['ml_dtypes'] = None; print(repr(ndops.load('.')['w']))"
    assert python("-c", script, cwd=tmp_path) == "array([ 1.5, -3. ], dtype=float32)\n"
