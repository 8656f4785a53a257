"""Measures the Python package in the current folder: the time to build a graph, and this process's memory during a sort."""

import sys
import time
from importlib import import_module
from pathlib import Path

oc = import_module("outcore")
OPERATIONS = 10_000


def build_graph() -> None:
    x = oc.arange(10**9, dtype="float32")
    started = time.perf_counter()
    for step in range(OPERATIONS // 2):
        x = oc.sin(x) + step
    print(f"a graph of {OPERATIONS} operations: {time.perf_counter() - started:.2f} s")


def sort(size: int) -> None:
    oc.save("x.npy", oc.random.normal(size=size, dtype="float32", seed=1))
    started = time.perf_counter()
    oc.save("out.npy", oc.sort(oc.open("x.npy")))
    seconds = time.perf_counter() - started
    x, result = oc.open("x.npy"), oc.open("out.npy")
    ordered, before, after = oc.compute((result[1:] >= result[:-1]).all(), x.view("uint32").sum(), result.view("uint32").sum())
    if not ordered or before != after:
        sys.exit("the result is wrong")
    (peak,) = (line.split()[1] for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM:"))
    print(f"a sort of {size} float32: {seconds:.2f} s, and Python's peak is {int(peak) >> 10} MiB")


if __name__ == "__main__":
    build_graph()
    sort(int(sys.argv[1]))
