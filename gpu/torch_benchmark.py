"""Times torch.sort and torch.topk on float32, from host memory to host memory."""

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


x = torch.randn(int(sys.argv[1]))
print(f"torch.sort {median_seconds(lambda: torch.sort(x.cuda()).values.cpu()):.3f} s")
print(f"torch.topk {median_seconds(lambda: torch.topk(x.cuda(), 100).indices.cpu()):.3f} s")
