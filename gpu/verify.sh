#!/usr/bin/env bash
# Builds the GPU library, compares every kernel and some whole jobs with the CPU's, and times them beside PyTorch. Run it
# in the folder that "make -C gpu kit" makes. With the argument "host" it rehearses on the host build, without a card.
set -euo pipefail
cd "$(dirname "$0")"
target=${1:-cuda}
export CUDA_HOME=${CUDA_HOME:-$(dirname "$(dirname "$(command -v nvcc)")")}
export LD_LIBRARY_PATH=$CUDA_HOME/lib64:$CUDA_HOME/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} # for cuBLAS
step() { echo "== $1 (at $SECONDS s)"; }

step "the library"
if [ "$target" = host ]; then
  elements=${ELEMENTS:-1000000}
  make host OUT=.
  export OUTCORE_GPU_LIBRARY=$PWD/liboutcore_gpu_host.so
else
  elements=${ELEMENTS:-1000000000}
  make cuda OUT=. ARCHS="${ARCHS:-$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -n 1 | tr -d .)}"
  export OUTCORE_GPU_LIBRARY=$PWD/liboutcore_gpu.so
fi

step "kernels"
./gpu.test -test.v

step "whole jobs"
gzip -dkf submit.gz
./jobs.sh ./submit

step "timings"
./gpu.test -test.run '^$' -test.bench . -test.benchtime 3x -elements "$elements"
if [ "$target" = cuda ] && python3 -c 'import torch' 2>/dev/null; then
  python3 torch_benchmark.py "$elements"
else
  echo "not run: the comparison needs a card and PyTorch"
fi

step "compute-sanitizer"
if [ "$target" = cuda ] && sanitizer=$(PATH=$CUDA_HOME/bin:$PATH command -v compute-sanitizer); then
  "$sanitizer" --error-exitcode 1 ./gpu.test -test.short
else
  echo "not run: it needs a card and compute-sanitizer"
fi
step "all passed"
