#!/usr/bin/env bash
# Builds the GPU library, compares every kernel with the CPU's, and times them beside PyTorch. Run it in the folder
# that "make -C gpu kit" makes. With the argument "host" it rehearses on the host build, without a card.
set -euo pipefail
cd "$(dirname "$0")"
target=${1:-cuda}
elements=${ELEMENTS:-$([ "$target" = host ] && echo 4000000 || echo 1000000000)}
export CUDA_HOME=${CUDA_HOME:-$(dirname "$(dirname "$(command -v nvcc)")")}

make "$target" OUT=.
OUTCORE_GPU_LIBRARY=$PWD/liboutcore_gpu$([ "$target" = host ] && echo _host || true).so
export OUTCORE_GPU_LIBRARY
./gpu.test -test.v

if [ "$target" = cuda ]; then
  if sanitizer=$(PATH=$CUDA_HOME/bin:$PATH command -v compute-sanitizer); then
    "$sanitizer" --error-exitcode 1 ./gpu.test -test.short
  else
    echo "not run: compute-sanitizer is not installed"
  fi
fi

./gpu.test -test.run '^$' -test.bench . -test.benchtime 3x -elements "$elements"
if [ "$target" = cuda ] && python3 -c 'import torch' 2>/dev/null; then
  python3 torch_benchmark.py "$elements"
else
  echo "not run: the comparison needs a card and PyTorch"
fi
