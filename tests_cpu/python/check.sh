#!/usr/bin/env bash
# check.sh BUILD [PYTHON]: installs the wheel in dist/, and runs its tests from outside the checkout.
# PYTHON is that of an environment with pip and further libraries. The default one has only NumPy's.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build=$(realpath "$1")
python=${2:-$build/python/environment/bin/python}
python=$(realpath --no-symlinks "$python")

install() { "$python" -m pip install --quiet --disable-pip-version-check "$@"; }
install pytest numpy ml_dtypes
install --force-reinstall --no-deps "$here"/../../dist/ndops-*.whl

cd "$(dirname "$python")"
NDOPS_BUILD=$build "$python" -B -m pytest -q -rs -p no:cacheprovider "$here"
