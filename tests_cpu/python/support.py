"""What the tests of the Python package share."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["NDOPS_BUILD"])
EXAMPLE = ROOT / "examples/fashion/pruned_mlp.safetensors"


def need(name):
    """A large library, whose absence skips the test, unless CI has said that it must be there."""
    if os.environ.get("NDOPS_REQUIRE_FRAMEWORKS"):
        return importlib.import_module(name)
    return pytest.importorskip(name)


def python(*words, **options):
    done = subprocess.run(
        [sys.executable, "-B", *words], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
