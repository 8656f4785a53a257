"""An analysis on lazy arrays gives what xarray gives in memory, and computes nothing until it is asked to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest
import xarray as xr

import outcore as oc

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:.*fork:DeprecationWarning", "ignore::RuntimeWarning")


@pytest.fixture(scope="module")
def memory() -> xr.Dataset:
    random = np.random.default_rng(0)
    t = random.normal(280, 10, (400, 6, 8)).astype("f4")
    t[random.random(t.shape) < 0.05] = t[:, 1, 1] = np.nan
    dims = ("time", "lat", "lon")
    return xr.Dataset(
        {
            "t": (dims, t, {"units": "K"}),
            "n": (dims, random.integers(0, 9, t.shape, "i2")),
            "land": (dims[1:], random.random((6, 8)) < 0.5),
        },
        {
            "time": xr.date_range("2020-01-01", periods=400, freq="2D", unit="ns"),
            "lat": np.linspace(-75, 75, 6),
            "lon": np.arange(0.0, 360, 45),
        },
        {"title": "weather"},
    )


@pytest.fixture(scope="module")
def lazy(memory: xr.Dataset, tmp_path_factory: pytest.TempPathFactory) -> xr.Dataset:
    path = tmp_path_factory.mktemp("data") / "weather.zarr"
    memory.to_zarr(path, encoding={"t": {"chunks": (100, 3, 8)}})
    return oc.open_dataset(path)


@contextmanager
def no_computing() -> Iterator[None]:
    with mock.patch("outcore._jobs.compute", side_effect=AssertionError("something was computed")):
        yield


def points(values: list[float]) -> xr.DataArray:
    return xr.DataArray(values, dims="station")


ANALYSES: dict[str, Callable[[Any], Any]] = {
    "climatology": lambda ds: ds[["t", "n"]].groupby("time.month").mean(),
    "anomaly": lambda ds: ds.t.groupby("time.dayofyear") - ds.t.groupby("time.dayofyear").mean(),
    "seasons": lambda ds: ds.t.groupby("time.season").std(ddof=1),
    "group counts": lambda ds: ds.t.groupby("time.year").count(),
    "group quantile": lambda ds: ds.t.groupby("time.season").quantile(0.9),
    "group map": lambda ds: ds.t.groupby("time.year").map(lambda year: year - year.min("time")),
    "bands": lambda ds: ds.t.groupby_bins("lat", [-90, -80, 0, 90]).max(),
    "resample": lambda ds: ds[["t", "n"]].resample(time="MS").sum(),
    "resample median": lambda ds: ds.t.resample(time="QS").median(),
    "resample last": lambda ds: ds.t.resample(time="YS").last(),
    "rolling": lambda ds: ds.t.rolling(time=7, center=True, min_periods=3).mean(),
    "rolling std": lambda ds: ds[["t", "n"]].rolling(time=5).std(),
    "rolling in two": lambda ds: ds.t.rolling(lat=2, lon=3).max(),
    "coarsen": lambda ds: ds.t.coarsen(time=7, boundary="pad").mean(),
    "weighted": lambda ds: ds.t.weighted(np.cos(np.deg2rad(ds.lat))).mean(("lat", "lon")),
    "quantile": lambda ds: ds.t.quantile([0.1, 0.5], "time"),
    "sel": lambda ds: ds.sel(time=slice("2020-03", "2020-06"), lat=[-45, 15], lon=[90, 0, 45]),
    "points": lambda ds: ds.t.sel(lat=points([10, -50]), lon=points([100, 300]), method="nearest"),
    "where": lambda ds: ds.t.where(ds.land).fillna(0).diff("time").shift(lon=1).cumsum("time"),
    "join": lambda ds: xr.concat([ds.t, ds.t * 2], "run").stack(cell=("lat", "lon")).chunk(time=10).max("run"),
    "correlation": lambda ds: xr.corr(ds.t, ds.n, "time"),
    "own function": lambda ds: xr.apply_ufunc(
        lambda t, land: t.argsort(kind="stable")[..., :2] * land[..., None],
        ds.t,
        ds.land,
        input_core_dims=[["time"], []],
        output_core_dims=[["rank"]],
        dask="parallelized",
        dask_gufunc_kwargs={"output_sizes": {"rank": 2}},
    ),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis(name: str, memory: xr.Dataset, lazy: xr.Dataset) -> None:
    with no_computing():
        got = ANALYSES[name](lazy)
        assert "outcore.Array" in repr(got)
    with xr.set_options(use_flox=False, use_bottleneck=False):
        want = ANALYSES[name](memory)
    xr.testing.assert_allclose(got.compute(), want, rtol=1e-4, atol=1e-3)
    assert isinstance(want, xr.Dataset) or got.dtype == want.dtype


@pytest.mark.parametrize("name", ["climatology", "anomaly", "seasons", "group counts", "resample"])
def test_groups_take_one_pass(name: str, lazy: xr.Dataset) -> None:
    result = ANALYSES[name](lazy)
    assert "group" in oc.explain((result.t if isinstance(result, xr.Dataset) else result).data)


def test_a_quantile_stays_lazy_without_dask(memory: xr.Dataset, lazy: xr.Dataset) -> None:
    with mock.patch("xarray.core.variable.module_available", return_value=False):
        got = lazy.t.quantile(0.5, "time")
    assert "select" in oc.explain(got.data)
    xr.testing.assert_allclose(got.compute(), memory.t.quantile(0.5, "time"))


def test_a_climatology_in_memory_leaves_the_anomaly_ours(memory: xr.Dataset, lazy: xr.Dataset) -> None:
    climatology = memory.t.groupby("time.month").mean()
    with mock.patch("outcore._session.Session.upload", side_effect=AssertionError("the climatology was spread out in Python")):
        got = lazy.t.groupby("time.month") - climatology
    xr.testing.assert_allclose(got.persist().compute(), memory.t.groupby("time.month") - climatology)


PACKED = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32768}


@pytest.mark.parametrize(
    ("options", "by_service"),
    [
        ({}, True),
        ({"zarr_format": 2, "group": "deep"}, True),
        ({"encoding": {"t": PACKED | {"chunks": (33, 6, 5), "compressors": None}}}, True),
        ({"encoding": {"t": {"chunks": (10, 3, 4), "shards": (100, 6, 8)}}}, True),
        ({"encoding": {"t": {"compressors": [{"name": "crc32c"}]}}}, False),
    ],
)
def test_to_zarr(options: dict[str, Any], by_service: bool, memory: xr.Dataset, lazy: xr.Dataset, tmp_path: Path) -> None:
    (memory + 1).to_zarr(tmp_path / "want.zarr", **options)
    with mock.patch("outcore._regions.read", wraps=oc._regions.read) as read:
        (lazy + 1).to_zarr(tmp_path / "got.zarr", **options)
    assert read.called != by_service
    got, want = (xr.open_zarr(tmp_path / name, group=options.get("group"), chunks=None) for name in ("got.zarr", "want.zarr"))
    xr.testing.assert_identical(got, want)
    assert all(got.t.encoding[name] == want.t.encoding[name] for name in options.get("encoding", {}).get("t", {}))
    if "group" not in options:
        xr.testing.assert_identical(oc.open_dataset(tmp_path / "got.zarr").compute(), want)


def test_appending_and_regions(memory: xr.Dataset, lazy: xr.Dataset, tmp_path: Path) -> None:
    path = tmp_path / "grown.zarr"
    (lazy[["t"]].isel(time=slice(150)) * 0).to_zarr(path)
    lazy[["t"]].isel(time=slice(150, None)).to_zarr(path, append_dim="time")
    lazy[["t"]].isel(time=slice(150)).to_zarr(path, region="auto")
    xr.testing.assert_equal(xr.open_zarr(path, chunks=None), memory[["t"]])


def test_netcdf_parts_in_and_out(memory: xr.Dataset, lazy: xr.Dataset, tmp_path: Path) -> None:
    pytest.importorskip("netCDF4")
    for year, part in lazy.groupby("time.year"):
        part.drop_encoding().to_netcdf(tmp_path / f"era-{year}.nc", encoding={"t": PACKED | {"add_offset": 270.0 + int(year) % 10}})
    got = oc.open_dataset(tmp_path / "era-*.nc")
    assert isinstance(got.t.data, oc.Array) and got.attrs == memory.attrs and got.t.attrs == memory.t.attrs
    xr.testing.assert_allclose(got.compute(), memory, atol=0.006)
    xr.testing.assert_identical(oc.open_dataset(tmp_path / "era-2020.nc").compute(), xr.load_dataset(tmp_path / "era-2020.nc"))


def test_what_xarray_has_opened(memory: xr.Dataset, tmp_path: Path) -> None:
    memory.to_zarr(tmp_path / "x.zarr", encoding={"t": PACKED})
    with mock.patch("outcore._session.Session.put", side_effect=AssertionError("it was copied at once")):
        opened = xr.open_zarr(tmp_path / "x.zarr", chunks={}, chunked_array_type="outcore")
    assert isinstance(opened.t.data, oc.Array)
    xr.testing.assert_allclose(opened.t.mean("time").compute(), memory.t.mean("time"), atol=0.006)


def test_a_package_that_is_not_installed_says_so(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("outcore._xarray.dataset.list_chunkmanagers", dict)
    with pytest.raises(ImportError, match="install outcore with pip"):
        oc.open_dataset("any.zarr")
