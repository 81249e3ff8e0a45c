"""The docstrings' examples, the snippets of the docs, and the example program all run."""

import doctest
import importlib
import re

import ndops
import pytest
from support import ROOT, need, python


def run_examples(text, scope):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    runner.run(
        doctest.DocTestParser().get_doctest(text, scope, "example", None, 0), clear_globs=False
    )
    assert runner.failures == 0 < runner.tries


@pytest.mark.parametrize("name", ["ndops", "ndops.torch"])
def test_docstrings(name):
    scope = {"torch": need("torch")} if name == "ndops.torch" else {}
    module = importlib.import_module(name)
    public = {each: getattr(module, each) for each in module.__all__ if each != "__version__"}
    assert all(each.__doc__ for each in public.values())
    run_examples("\n\n".join(each.__doc__ for each in (module, *public.values())), scope | public)


@pytest.mark.parametrize("part", ["README", "NumPy", "PyTorch"])
def test_snippets(part, tmp_path, monkeypatch):
    page = (ROOT / ("README.md" if part == "README" else "docs/python.md")).read_text()
    if part != "README":
        page = page.split("\n## PyTorch models\n")[part == "PyTorch"]
    if part == "PyTorch":
        need("torch")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    run_examples("\n".join(re.findall(r"```pycon\n(.*?)```", page, re.DOTALL)), {"ndops": ndops})


def test_the_example_ends_at_its_sparsity_and_still_classifies():
    need("torch")
    printed = python(ROOT / "examples/gradual_pruning.py")
    accuracy = re.search(r"^ *90% +(\d+)\.\d%", printed, re.MULTILINE)[1]
    assert int(accuracy) >= 85
    assert re.search(r"^total .* 90\.0\d%", printed, re.MULTILINE)


def test_the_gpu_bundles_script_agrees_with_itself_on_the_cpu():
    need("torch")
    printed = python(ROOT / "tests_cuda/bundle/side_stream.py", "torch", "--device", "cpu")
    assert printed.endswith("ok: sparsity_profile, float16\n")
