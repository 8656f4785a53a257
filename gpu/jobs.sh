#!/usr/bin/env bash
# Runs some programs with the submit command that it is given, on the CPU and on the GPU, and compares the results' bytes.
set -euo pipefail
submit=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export OUTCORE_STORE=$work/store OUTCORE_MEMORY=256MiB OUTCORE_MATMUL=float32

compare() {
  local program=$1
  shift
  "$submit" run "$program" -o cpu.npy --device cpu --quiet
  "$submit" run "$program" -o gpu.npy --device gpu --json "$@" >report.json
  grep -q '"gpu' <(grep -A 4 tasks_by_device report.json) || { echo "no task ran on the GPU: $program"; exit 1; }
  cmp cpu.npy gpu.npy
  echo "the same: $program $*"
}

# Products of small integers are exact, whatever the order of their terms.
"$submit" run --quiet -o x=@x -o q=@q -o d=@d '
x = random.normal(size=(4000, 4000), dtype="float32", seed=1)
q = random.integers(-4, 5, size=(256, 64), seed=2).astype("float32")
d = random.integers(-4, 5, size=(30000, 64), seed=3).astype("float32")'

compare 'sort(x, None)'
compare 'sort(x, None)' --gpu-memory 192MiB # too little for the lane, so it goes in runs
compare 'argsort(x[:1500], None)' --gpu all
compare 'sort(x.reshape(-1, 100))'
compare 'argsort(x[:1000].astype("float64"))'
compare 'topk(x, 100, None)[1]'
compare 'pad(x, 9, "reflect")[::-1, 1::2]'
compare 'q @ d.T'
compare 'topk(q @ d.T, 10)[1]'
compare '(d @ q.T).argmin(axis=1)'
"$submit" explain 'sort(random.normal(size=10**9, dtype="float32"))' -o sorted.npy | grep '^on the'
