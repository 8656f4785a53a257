"""Whole datasets keep their labels, as xarray sees them."""

import json
import warnings

import netCDF4
import numpy as np
import xarray as xr
import zarr
from harness import Case
from safetensors.numpy import load_file, save_file


def weather():
    random, dims = np.random.default_rng(0), ("time", "lat", "lon")
    return xr.Dataset(
        {
            "t": (dims, random.normal(280, 9, (9, 4, 5)).astype("f4"), {"units": "K", "valid_range": [0.0, 400.0]}),
            "rain": (dims, random.integers(0, 99, (9, 4, 5), "i2")),
            "land": (dims[1:], random.random((4, 5))),
        },
        {
            "time": xr.date_range("2020-12-28", periods=9, unit="ns"),
            "lat": ("lat", [-45.0, -15, 15, 45], {"units": "degrees_north"}),
            "lon": np.arange(5) * 72,
            "band": ("lat", ["south", "tropic", "tropic", "nörth"]),
        },
        {"title": "weather"},
    )


class Datasets(Case):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))
        self.whole = weather()
        self.whole.to_netcdf(self.path("whole.nc"))

    def opened(self, name):
        return xr.load_dataset(self.path(name), engine="zarr")

    def test_parts_with_different_time_units_become_one_zarr(self):
        for i, units in enumerate(("days since 2020-01-01", "hours since 2020-12-31", "minutes since 1999-01-01 06:00")):
            self.whole.isel(time=slice(3 * i, 3 * i + 3)).to_netcdf(self.path(f"part-{i}.nc"), encoding={"time": {"units": units}})
        for version in "23":
            self.submit("run", "x", "x=part-*.nc:*", "-o", f"v{version}.zarr:*", "--zarr-version", version)
            xr.testing.assert_identical(self.opened(f"v{version}.zarr"), self.whole)
            self.assertEqual(zarr.open_group(self.path(f"v{version}.zarr")).metadata.zarr_format, int(version))

    def test_coordinates_follow_slices_and_attributes_only_moves(self):
        self.submit("run", "x[::-2, 1:3].T", "x=whole.nc:t", "-o", "moved.zarr/t")
        xr.testing.assert_identical(self.opened("moved.zarr").t, self.whole.t[::-2, 1:3].T)
        self.submit("run", 'x.max(axis="time") * 2', "x=whole.nc:t", "-o", "changed.zarr/t")
        xr.testing.assert_identical(self.opened("changed.zarr").t, (self.whole.t.max("time") * 2).drop_attrs(deep=False))

    def test_the_store_keeps_labels(self):
        self.submit("import", "whole.nc:t", "@t")
        described = json.loads(self.submit("info", "@t", "--json"))
        self.assertEqual((described["dimensions"], described["attributes"]["units"]), (["time", "lat", "lon"], "K"))
        self.submit("export", "@t", "out.zarr/t")
        xr.testing.assert_identical(self.opened("out.zarr").t, self.whole.t)

    def test_a_missing_value_that_is_text_gives_floats_as_in_xarray(self):
        with netCDF4.Dataset(self.path("whole.nc"), "a") as file:
            file["rain"].setncattr("missing_value", "-1.e+34f")
        self.assert_reads("whole.nc:rain", xr.load_dataset(self.path("whole.nc")).rain.values)

    def test_codecs_and_shards(self):
        for codec in ("zstd:7", "gzip", "blosc", "blosc-lz4", "none"):
            self.submit("run", "x", "x=whole.nc:t", "-o", "t.zarr", "--codec", codec, "--chunk", "2,2,5", "--shard", "4,4,5")
            written = zarr.open_array(self.path("t.zarr"))
            self.assertEqual((written.chunks, written.shards), ((2, 2, 5), (4, 4, 5)))
            self.assertEqual([c.to_dict()["name"] for c in written.compressors], [codec[:5].strip(":")] * (codec != "none"))
            self.assert_same(written[:], self.whole.t.values, codec)

    def test_more_keys_than_a_job_has_sources(self):
        random = np.random.default_rng(1)
        a, b = ({f"layer.{i}.weight": random.random((3, i % 7 + 1), "f4") for i in range(1200)} for _ in "ab")
        save_file(a, self.path("a.safetensors"), {"format": "pt"})
        save_file(b, self.path("b.safetensors"))
        self.submit("run", "(a + b) / 2", "a=a.safetensors:*", "b=b.safetensors:*", "-o", "mean.safetensors:*")
        mean = load_file(self.path("mean.safetensors"))
        self.assertEqual(mean.keys(), a.keys())
        for key in a:
            self.assert_same(mean[key], (a[key] + b[key]) / 2, key)

    def test_sources_must_have_the_same_keys(self):
        self.whole.drop_vars("rain").to_netcdf(self.path("dry.nc"))
        self.assertIn('lacks "rain"', self.submit("run", "a - b", "a=whole.nc:*", "b=dry.nc:*", "-o", "out.zarr:*", status=2))
