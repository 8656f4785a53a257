"""The other libraries' side of the jobs on their files, in the current folder.

"make JOB SIZE" writes an input x.* of about that many elements. "run JOB SIZE" prints the seconds that the library with
Dask takes from opening that to a synced out.*, with the scheduler that PEER_SCHEDULER names. "ours JOB SIZE" does so for
xarray code on outcore's Python package. "check JOB SIZE" exits with 1 if out.* is wrong.
"""

import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable
from functools import partial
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


PLANE = (2048, 2048)
PLANES = 8


def plane(number: int) -> Any:
    """Returns an image like a microscope's: the noise of photons on a smooth background."""
    y, x = np.ogrid[: PLANE[0], : PLANE[1]]
    return np.random.default_rng(number).poisson(300 + 200 * np.sin(y / 90 + number) * np.cos(x / 70)).astype("uint16")


def stack_depth(size: int) -> int:
    """Returns the planes that take as many bytes as SIZE float32."""
    return max(2 * size // (PLANE[0] * PLANE[1]), 2)


def make_tiff(size: int) -> None:
    planes, depth = [plane(number) for number in range(min(stack_depth(size), PLANES))], stack_depth(size)
    pages = (planes[z % PLANES] for z in range(depth))
    import_module("tifffile").imwrite("x.tif", pages, shape=(depth, *PLANE), dtype="uint16", bigtiff=True, photometric="minisblack")


def read_pages(pages: range) -> Any:
    return import_module("tifffile").imread("x.tif", key=pages).reshape(-1, *PLANE)


def run_tiff() -> None:
    """Reads pages directly, which is quicker than through tifffile's Zarr store."""
    dask, array = import_module("dask"), import_module("dask.array")
    with import_module("tifffile").TiffFile("x.tif") as file:
        pages = range(file.series[0].shape[0])
    parts = [pages[start : start + PLANES] for start in pages[::PLANES]]
    stack = array.concatenate([array.from_delayed(dask.delayed(read_pages)(part), (len(part), *PLANE), "uint16") for part in parts])
    np.save("out.npy", stack.max(axis=0).compute())


def check_tiff(size: int) -> bool:
    return bool((np.load("out.npy") == np.max([plane(number) for number in range(min(stack_depth(size), PLANES))], axis=0)).all())


DAILY = (73, 91, 360)  # a chunk, which is half of the grid


def make_daily(size: int) -> None:
    """Writes daily temperatures on a grid of one degree, as xarray does by default. One year's chunks are repeated."""
    xr, zarr = import_module("xarray"), import_module("zarr")
    grid = (2 * DAILY[1], DAILY[2])
    rows = max(size // (DAILY[0] * grid[0] * grid[1]), 5)
    seasons = 10 * np.sin(np.arange(365) * 2 * np.pi / 365)[:, None, None]
    year = (np.round(np.random.default_rng(0).normal(280 + seasons, 5, (365, *grid)) * 512) / 512).astype("float32")
    times = xr.date_range("1980-01-01", periods=rows * DAILY[0], unit="ns")
    xr.Dataset(coords={"time": times}).to_zarr("x.zarr", consolidated=False)
    names = ("time", "lat", "lon")
    t = zarr.create_array("x.zarr", name="t", shape=(len(times), *grid), chunks=DAILY, dtype="f4", dimension_names=names, fill_value=np.nan)
    t[:365] = year
    for row in range(5, rows):
        shutil.copytree(f"x.zarr/t/c/{row % 5}", f"x.zarr/t/c/{row}")


def open_with_dask() -> Any:
    return import_module("xarray").open_zarr("x.zarr", consolidated=False)


ANALYSES: dict[str, Callable[[Any], Any]] = {
    "anomaly": lambda t: t.groupby("time.month") - t.groupby("time.month").mean(),
    "rolling": lambda t: t.rolling(time=30).mean(),
    "quantile": lambda t: t.chunk(time=-1, lat=7).quantile(0.9, "time", skipna=False),
}


def analyse(name: str, open_dataset: Callable[[], Any] = open_with_dask) -> None:
    result = ANALYSES[name](open_dataset().t).rename("t")
    if "time" in result.dims:
        result = result.chunk(dict(zip(result.dims, DAILY, strict=True)))
    result.drop_encoding().to_zarr("out.zarr", consolidated=False)


def check_analysis(name: str, size: int) -> bool:
    """Compares one row of the grid with xarray in memory."""
    xr = import_module("xarray")
    x, got = (xr.open_zarr(path, consolidated=False, chunks=None).t.isel(lat=[100]).load() for path in ("x.zarr", "out.zarr"))
    return bool(np.allclose(got, ANALYSES[name](x.astype("float64")), rtol=1e-5, atol=1e-3, equal_nan=True))


class Job(NamedTuple):
    make: Callable[[int], None]
    run: Callable[[], None]
    check: Callable[[int], bool]
    modules: tuple[str, ...]  # are imported before the clock starts


JOBS = {
    "netcdf": Job(make_netcdf, run_netcdf, check_netcdf, ("xarray", "netCDF4", "zarr", "dask.array")),
    "tiff": Job(make_tiff, run_tiff, check_tiff, ("tifffile", "zarr", "dask.array")),
} | {name: Job(make_daily, partial(analyse, name), partial(check_analysis, name), ("xarray", "zarr", "dask.array")) for name in ANALYSES}


def import_all(modules: tuple[str, ...]) -> None:
    for name in modules:
        import_module(name)


def print_time(run: Callable[[], None]) -> None:
    started = time.perf_counter()
    run()
    os.sync()
    print(time.perf_counter() - started)


def time_peer(job: Job) -> None:
    import_all(job.modules)
    client = None
    if os.environ["PEER_SCHEDULER"] == "processes":
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        client = import_module("distributed").Client(n_workers=len(os.sched_getaffinity(0)), **options)
        client.run(import_all, job.modules)
    print_time(job.run)
    if client:
        client.shutdown()


def main(step: str, name: str, size: str) -> None:
    job = JOBS[name]
    if step == "make":
        job.make(int(size))
    elif step == "run":
        time_peer(job)
    elif step == "ours":
        import_all((*job.modules, "outcore"))
        print_time(partial(analyse, name, partial(import_module("outcore").open_dataset, "x.zarr")))
    elif not job.check(int(size)):
        sys.exit("the result is wrong")


if __name__ == "__main__":
    main(*sys.argv[1:])
