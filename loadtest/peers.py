"""The load test's jobs in NumPy, Dask and DuckDB.

"prepare PEER JOB FOLDER" puts the input in the peer's own format and prints its name, or exits with 3 if the peer is
not installed or lacks the operation. "run PEER JOB FOLDER" prints the seconds from reading that to a synced result.
"""

import importlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

UNABLE = 3
Job = Callable[[Any, Any], Any]


def stencil(xp: Any, x: Any) -> Any:
    p = xp.pad(x, 1, "reflect")
    return p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * x


def sort_in_place(x: Any, axis: int) -> Any:
    x.sort(axis=axis)
    return x


def numpy_top(np: Any, x: Any) -> Any:
    """Finds only the values, which is NumPy's fastest way; outcore is timed finding the positions too."""
    x.partition(x.size - 100)
    return np.sort(x[-100:])[::-1]


SHARED: dict[str, Job] = {
    "pad": lambda xp, x: xp.pad(x, 64, "reflect"),
    "repeat": lambda xp, x: xp.repeat(x[: x.shape[0] // 2], 2, axis=1),
    "slice": lambda xp, x: x[100:-100, ::2],
    "chain": lambda xp, x: xp.repeat(xp.pad(x, 64, "reflect")[::2], 2, axis=1),
    "transpose": lambda xp, x: x.T,
    "sum": lambda xp, x: x.sum(axis=0),
}
JOBS: dict[str, dict[str, Any]] = {
    "numpy": SHARED
    | {
        "stencil": stencil,
        "sort": lambda np, x: sort_in_place(x, 0),
        "sort-axis0": lambda np, x: sort_in_place(x, 0),
        "argsort": lambda np, x: np.argsort(x),
        "topk": numpy_top,
    },
    "dask": SHARED
    | {
        "stencil": lambda da, x: x.map_overlap(lambda b: stencil(sys.modules["numpy"], b), depth=1, boundary="none"),
        "sort-axis0": lambda da, x: x.rechunk({0: -1, 1: 2000}).map_blocks(sys.modules["numpy"].sort, axis=0),
        "topk": lambda da, x: da.topk(x, 100),
        "zarr": lambda da, x: da.pad(x[2:-2, 8:-8, 8:-8].astype("int16"), 4, "reflect"),
    },
    "duckdb": {
        "sort": "SELECT v FROM 'x.parquet' ORDER BY v",
        "topk": "SELECT v FROM 'x.parquet' ORDER BY v DESC LIMIT 100",
    },
}
MODULES = {
    "numpy": ["numpy"],
    "dask": ["numpy", "zarr", "dask.array"],
    "duckdb": ["numpy", "pyarrow", "pyarrow.parquet", "duckdb"],
}


def prepare(peer: str, job: str, modules: list[Any]) -> str:
    name = {"numpy": "x.npy", "dask": "x.zarr" if job == "zarr" else "x.raw.zarr", "duckdb": "x.parquet"}[peer]
    if Path(name).exists():
        return name
    x = modules[0].load("x.npy", mmap_mode="r")
    if peer == "dask":
        chunks = (2000, 2000) if x.ndim == 2 else (2**22,)
        stored = modules[1].create_array(name, shape=x.shape, dtype=x.dtype, chunks=chunks, compressors=None)
        for start in range(0, len(x), chunks[0]):
            stored[start : start + chunks[0]] = x[start : start + chunks[0]]
    else:
        modules[2].write_table(modules[1].table({"v": x}), name, compression="none", use_dictionary=False)
    return name


def run(peer: str, job: str, modules: list[Any], name: str) -> None:
    work = JOBS[peer][job]
    if peer == "numpy":
        np = modules[0]
        mapped = "r" if job in SHARED else None  # mapping spares a copy where the input is only read
        np.save("out.npy", np.ascontiguousarray(work(np, np.load(name, mmap_mode=mapped))))
    elif peer == "dask":
        _, zarr, da = modules
        x = da.from_zarr(name)
        y = work(da, x)
        options = {} if job == "zarr" else {"compressors": None}
        chunks = x.chunksize if job == "zarr" else y.chunksize
        out = zarr.create_array("out.zarr", shape=y.shape, dtype=y.dtype, chunks=chunks, **options)
        da.store(y.rechunk(chunks), out, lock=False)
    else:
        database = modules[3].connect(config={"memory_limit": "1GB", "temp_directory": "out.spill"})
        database.execute("SET enable_progress_bar = false")
        database.execute(f"COPY ({work}) TO 'out.parquet' (COMPRESSION uncompressed)")
    os.sync()


def main(step: str, peer: str, job: str, folder: str) -> int:
    os.chdir(folder)
    if job not in JOBS.get(peer, {}):
        return UNABLE
    try:
        modules = [importlib.import_module(name) for name in MODULES[peer]]
    except ImportError:
        return UNABLE
    name = prepare(peer, job, modules)
    started = time.perf_counter()
    if step == "run":
        run(peer, job, modules, name)
    print(time.perf_counter() - started if step == "run" else name)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
