"""Times PyTorch at what the kit's benchmarks do, from host memory to host memory. Its buffers are pinned, as theirs are."""

import statistics
import sys
import time
from collections.abc import Callable

import torch  # type: ignore[import-not-found]


def median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


elements = int(sys.argv[1])
x, result = torch.randn(elements).pin_memory(), torch.empty(elements).pin_memory()
print(f"torch.sort {median_seconds(lambda: result.copy_(torch.sort(x.cuda()).values)):.3f} s")

torch.backends.cuda.matmul.allow_tf32 = False
queries, points = torch.randn(4096, 128).pin_memory(), torch.randn(elements // 1000, 128).pin_memory()
print(f"torch neighbours {median_seconds(lambda: torch.topk(queries.cuda() @ points.cuda().T, 10).indices.cpu()):.3f} s")
