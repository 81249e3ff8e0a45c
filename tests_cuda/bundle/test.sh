#!/usr/bin/env bash
# Holds run.sh to its verdicts, with stand-ins for the programs that it starts.
set -euo pipefail
bundle=$(mktemp -d)
trap 'rm -rf "$bundle"' EXIT
mkdir "$bundle"/{bin,sanitizer}
cp "$(dirname "$0")/run.sh" "$bundle"

# stand_in PATH COMMANDS
stand_in() {
  printf '#!/bin/sh\n%s\n' "$2" >"$bundle/$1"
  chmod +x "$bundle/$1"
}

# expect STATUS LINE
expect() {
  local status=0
  PYTHON=$bundle/bin/python "$bundle/run.sh" >"$bundle/said" || status=$?
  if ((status != $1)) || ! grep -qF "$2" "$bundle/said"; then
    echo "Expected status $1 and '$2', but got $status and:" && cat "$bundle/said" && exit 1
  fi
}

stand_in sanitizer/nvidia-smi 'echo "GPU 0: a stand-in"'
for program in bin/{ndops_cuda_device_tests,ndops_cuda_benchmark,python} sanitizer/compute-sanitizer; do
  stand_in "$program" 'exit 0'
done
expect 0 "passed: The Python package on cupy"

stand_in bin/python 'case $* in *cupy) exit 77 ;; esac'
expect 77 "skipped: The Python package on cupy"

stand_in bin/python 'case $* in *cupy) exit 77 ;; *torch) exit 1 ;; esac'
expect 1 "FAILED: The Python package on torch"

stand_in bin/ndops_cuda_device_tests 'case $* in "") exit 77 ;; esac'
expect 1 "FAILED: the machine has a GPU"
