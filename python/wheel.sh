#!/usr/bin/env bash
# wheel.sh BUILD: leaves in dist/ a wheel of the package that CMake has put together in BUILD.
# `pip wheel .` makes the same one, but compiles everything again.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(realpath "$1")

python3 -m venv "$build/python/environment"
rm -f "$root"/dist/ndops-*.whl
"$build/python/environment/bin/pip" wheel --quiet --disable-pip-version-check --no-deps \
  --wheel-dir "$root/dist" --config-settings wheel.cmake=false --config-settings wheel.platlib=true \
  --config-settings "wheel.packages=$build/python/package/ndops" --config-settings 'sdist.include=*' "$root"
echo "The wheel is $(realpath --relative-base=. "$root"/dist/ndops-*.whl)"
