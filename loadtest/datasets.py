"""The other libraries' side of the jobs on their files, in the current folder.

"make JOB SIZE" writes an input x.* of about that many elements. "run JOB SIZE" prints the seconds that the library with
Dask takes from opening that to a synced out.*, with the scheduler that PEER_SCHEDULER names. "check JOB SIZE" exits with
1 if out.* is wrong.
"""

import os
import sys
import time
import zlib
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

GRID = (721, 1440)
HOURS = 24


def temperature(hour: int) -> Any:
    """Returns a field like a reanalysis's: a climate, weather at all scales, and the 16 bits of a GRIB message."""
    rng = np.random.default_rng(hour)
    waves = np.hypot(*np.meshgrid(np.fft.rfftfreq(GRID[1]), np.fft.fftfreq(GRID[0]))) + 0.01
    weather = np.fft.irfft2(np.fft.rfft2(rng.normal(size=GRID)) / waves**1.5, GRID)
    climate = 245 + 55 * np.sin(np.linspace(0, np.pi, GRID[0]))[:, None]
    return (np.round((climate + 5 * weather / weather.std()) * 512) / 512).astype("float32")


def time_steps(size: int) -> int:
    return max(size // (GRID[0] * GRID[1]), 1)


def make_netcdf(size: int) -> None:
    """Compressing it all would take minutes, so one day's chunks are repeated. No reader can profit from that."""
    steps = time_steps(size)
    with import_module("netCDF4").Dataset("x.nc", "w") as file:
        for name, length in zip(("time", "lat", "lon"), (steps, *GRID), strict=True):
            file.createDimension(name, length)
        options = {"zlib": True, "complevel": 4, "shuffle": True, "chunksizes": (1, *GRID), "fill_value": np.nan}
        file.createVariable("t2m", "f4", ("time", "lat", "lon"), **options).units = "K"
    planes = (temperature(hour).view("u1").reshape(-1, 4).T.tobytes() for hour in range(min(steps, HOURS)))
    day = [zlib.compress(shuffled, 4) for shuffled in planes]
    with import_module("h5py").File("x.nc", "r+") as file:
        for step in range(steps):
            file["t2m"].id.write_direct_chunk((step, 0, 0), day[step % HOURS])


def run_netcdf() -> None:
    """Writes the same chunks as outcore, with zstd at its fastest usual level."""
    encoding = {"chunks": (1, *GRID), "compressors": import_module("zarr.codecs").ZstdCodec(level=1)}
    data = import_module("xarray").open_dataset("x.nc", chunks={"time": 8})
    data.to_zarr("out.zarr", encoding={"t2m": encoding}, consolidated=False)


def check_netcdf(size: int) -> bool:
    result = import_module("xarray").open_zarr("out.zarr", chunks=None, consolidated=False)["t2m"]
    if dict(result.sizes) != {"time": time_steps(size), "lat": GRID[0], "lon": GRID[1]} or result.units != "K":
        return False
    return all((result[hour::HOURS].values == temperature(hour)).all() for hour in range(min(len(result), HOURS)))


class Job(NamedTuple):
    make: Callable[[int], None]
    run: Callable[[], None]
    check: Callable[[int], bool]
    modules: tuple[str, ...]  # are imported before the clock starts


JOBS = {
    "netcdf": Job(make_netcdf, run_netcdf, check_netcdf, ("xarray", "netCDF4", "zarr", "dask.array")),
}


def import_all(modules: tuple[str, ...]) -> None:
    for name in modules:
        import_module(name)


def time_peer(job: Job) -> None:
    import_all(job.modules)
    client = None
    if os.environ["PEER_SCHEDULER"] == "processes":
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        client = import_module("distributed").Client(n_workers=len(os.sched_getaffinity(0)), **options)
        client.run(import_all, job.modules)
    started = time.perf_counter()
    job.run()
    os.sync()
    print(time.perf_counter() - started)
    if client:
        client.shutdown()


def main(step: str, name: str, size: str) -> None:
    job = JOBS[name]
    if step == "make":
        job.make(int(size))
    elif step == "run":
        time_peer(job)
    elif not job.check(int(size)):
        sys.exit("the result is wrong")


if __name__ == "__main__":
    main(*sys.argv[1:])
