#!/usr/bin/env bash
# Builds ndops and times it beside its peers. Arguments go to compare.py; try --help.
# The peers come from conda-forge, through micromamba, unless PYTHON names a Python that has them.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

if [[ -z ${PYTHON:-} ]]; then
  PYTHON=$root/build/peers/bin/python
  [[ -x $PYTHON ]] || micromamba create -y -p "$root/build/peers" -c conda-forge python=3.12 \
    numpy ml_dtypes pytorch-cpu tensorflow-cpu onnx onnxruntime numba polars matplotlib-base
fi
cmake -S "$root" --preset release -DNDOPS_BENCHMARKS=ON -DNDOPS_PYTHON=ON >/dev/null
cmake --build "$root/build/release" --target ndops_timing ndops_python_package >&2
export PYTHONPATH=$root/build/release/python/package
exec "$PYTHON" -B "$root/benchmarks/ops/compare.py" "$root/build/release" "$@"
