"""Writing into a Zarr group or under a key of a file keeps all else there, as the format's own library sees it."""

import datetime
import decimal
import itertools
import json
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
import xarray as xr
import zarr
from harness import Case
from numpy.testing import assert_array_equal

T = 280 + np.arange(32.0).reshape(8, 4)
PACKING = {"dtype": "i2", "scale_factor": 0.25, "add_offset": 273.0, "_FillValue": -32768}


class GroupTest(Case):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def write(self, version: int, encoding: dict[str, Any] | None = None) -> xr.Dataset:
        t = np.where(T == 285, np.nan, T)
        attributes = {"units": "K", "valid_max": np.inf, "note": 'a "NaN" <b>'}
        coordinates = {"lon": [0, 90, 180, 270], "height": ("time", np.arange(8.0))}
        data = xr.Dataset({"t": (("time", "lon"), t, attributes), "u": (("time", "lon"), -T, {"low": np.nan})}, coordinates, {"by": "me"})
        data.to_zarr(self.path("d.zarr"), mode="w", zarr_format=version, encoding={"t": encoding or {}})
        return data

    def assert_holds(self, want: xr.Dataset, path: str = "d.zarr") -> None:
        for consolidated in (True, False):
            xr.testing.assert_identical(xr.open_zarr(self.path(path), consolidated=consolidated, chunks=None), want)
        self.assertEqual(list(self.folder.rglob(".outcore-*")), [])

    def test_a_change_of_values_drops_the_packing(self) -> None:
        for version in (2, 3):
            data = self.write(version, PACKING)
            self.submit("run", "x - x", "x=d.zarr:t", "-o", "d.zarr/t")
            self.assert_holds(data.assign(t=(("time", "lon"), np.zeros((8, 4), "i2"))))
            self.assertEqual(zarr.open_array(self.path("d.zarr/t")).metadata.zarr_format, version)

    def test_moved_values_keep_their_attributes(self) -> None:
        for version, encoding in itertools.product((2, 3), (PACKING, {"_FillValue": -9.5, "dtype": "f4"}, {})):
            data = self.write(version, encoding)
            self.submit("run", "y = x[::-1]; flip(y, 1)", "x=d.zarr:t", "-o", "d.zarr:t", "-o", "y=d.zarr/v", "--chunk", "3,3")
            self.assert_holds(data.assign(t=data.t.variable[::-1, ::-1], v=data.t.variable[::-1]))

    def test_packing_crosses_versions(self) -> None:
        for version in (2, 3):
            data = self.write(version, {"_FillValue": -9.5})
            xr.Dataset().to_zarr(self.path("e.zarr"), mode="w", zarr_format=5 - version)
            self.submit("run", "a = x; b = h", "x=d.zarr:t", "h=d.zarr:height", "-o", "a=e.zarr/t", "-o", "b=e.zarr/height")
            self.assert_holds(data[["t"]].drop_attrs(deep=False), "e.zarr")

    def test_other_shapes_get_dimensions_of_their_own(self) -> None:
        for version in (2, 3):
            data = self.write(version)
            program = "t = x[:3] * 1; m = x.mean(0); s = x.sum(); time = arange(8)"
            self.submit("run", program, "x=d.zarr:u", *(f"--output={name}=d.zarr/{name}" for name in ("t", "m", "s", "time")))
            new = {"t": (("t_dim_0", "lon"), -T[:3]), "m": ("lon", -T.mean(0)), "s": -T.sum(), "time": np.arange(8)}
            self.assert_holds(data.assign(new))
            self.assertIn("coordinate", self.submit("run", "1", "-o", "d.zarr/lon", status=2))
            self.assertIn("bfloat16", self.submit("run", 'ones(2, "bfloat16")', "-o", "d.zarr/b", status=2))
            self.assertIn("only a group", self.submit("run", "1", "-o", "d.zarr/u/v", status=2))
            self.assert_holds(data.assign(new))

    def test_one_job_resizes_a_dimension(self) -> None:
        for version in (2, 3):
            data = self.write(version, PACKING)
            names = ("lon", "t", "u")
            places = [text for name in names for text in (f"{name}=d.zarr:{name}", f"--output={name}=d.zarr/{name}")]
            self.submit("run", "lon = lon[lon > 0]; t = t[:, 1:]; u = u[:, 1:]", *places)
            self.assert_holds(data.isel(lon=slice(1, None)))

    def test_every_level_is_consolidated(self) -> None:
        for version in (2, 3):
            data = self.write(version)
            data.to_zarr(self.path("d.zarr"), group="a/b", mode="a", zarr_format=version)
            for level in ("a/b", "a", ""):
                zarr.consolidate_metadata(self.path(f"d.zarr/{level}"))
            self.submit("run", "x * 2", "x=d.zarr:a/b/u", "-o", "d.zarr/a/b/t", "-o", "d.zarr/a/new/deep/t", "--chunk", "3,3")
            for level, key in (("", "a/b/t"), ("a", "b/t"), ("a/b", "t"), ("", "a/new/deep/t"), ("a", "new/deep/t")):
                assert_array_equal(zarr.open_consolidated(self.path(f"d.zarr/{level}"))[key][...], -2 * T)
            self.assertEqual(xr.open_datatree(self.path("d.zarr"), engine="zarr", chunks=None)["a/new/deep/t"].dims, ("time", "lon"))

    def test_a_missing_group_is_created(self) -> None:
        data = self.write(2)
        self.submit("run", "take(x, x.astype(int)[0])", "x=d.zarr:u", "-o", "new.zarr/a/t", status=1)
        self.assertFalse(os.path.exists(self.path("new.zarr")))
        self.submit("run", "x + 1", "x=d.zarr:u", "-o", "new.zarr/a/t", "-o", "new.zarr/b/t")
        for group in "ab":
            want = xr.Dataset({"t": (("time", "lon"), 1 - T)}, data.coords)
            xr.testing.assert_identical(xr.open_zarr(self.path("new.zarr"), group=group, chunks=None), want)

    def test_the_levels_of_a_pyramid_keep_their_names(self) -> None:
        root = zarr.open_group(self.path("p.zarr"), mode="w")
        for level in (0, 1):
            root.create_array(str(level), data=T[:: level + 1, :: level + 1], dimension_names=("y", "x"))
        self.submit("run", "x + 1", "x=p.zarr:1", "-o", "p.zarr/1")
        self.assertEqual(zarr.open_array(self.path("p.zarr/1")).metadata.dimension_names, ("y", "x"))


class KeyTest(Case):
    def test_safetensors(self) -> None:
        old = {"odd": np.arange(3, dtype="u1"), "w": np.ones((2, 3), "f4"), "é<": np.arange(5), "none": np.zeros((0, 2), "f2")}
        safetensors.numpy.save_file(old, self.path("m.safetensors"), {"format": "pt"})
        os.chmod(self.path("m.safetensors"), 0o640)
        for path in ("m.safetensors", "new.safetensors"):
            self.submit("run", 'w = x[x > 0].astype("i2"); s = x.sum()', "x=m.safetensors:w", "-o", f"w={path}:w", "-o", f"s={path}:s")
        new = {"w": np.ones(6, "i2"), "s": np.float32(6)}
        with safetensors.safe_open(self.path("m.safetensors"), "numpy") as file:
            self.assertEqual((set(file.keys()), file.metadata()), (set(old | new), {"format": "pt"}))
            for key, want in (old | new).items():
                self.assert_same(file.get_tensor(key), want, key)
        self.assertEqual(set(safetensors.numpy.load_file(self.path("new.safetensors"))), {"w", "s"})
        self.assertEqual(os.stat(self.path("m.safetensors")).st_mode & 0o777, 0o640)
        self.assertIn("two outputs", self.submit("run", "1", "-o", "m.safetensors:a", "-o", "m.safetensors", status=2))
        self.submit("run", "1", "-o", "m.safetensors")
        self.assertEqual(set(safetensors.numpy.load_file(self.path("m.safetensors"))), {"tensor"})

    def table(self) -> pa.Table:
        text = pa.array([None if i % 7 == 0 else str(i) * 9 for i in range(100)])
        numbers, kinds = pa.array(np.arange(100.0)), pa.array([0, 1] * 50, pa.int8())
        columns = {
            "views": text.cast(pa.string_view()),
            "kinds": text.dictionary_encode(),
            "a": numbers,
            "gone": text.dictionary_encode(),
            "nested": pa.array([{"k": [1, None], "m": "x"}] * 100),
            "maps": pa.array([[("k", 1)]] * 100, pa.map_(pa.string(), pa.int8())),
            "when": pa.array([datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)] * 100, pa.timestamp("ms", "Europe/Oslo")),
            "money": pa.array([decimal.Decimal("1.25")] * 100, pa.decimal256(40, 2)),
            "either": pa.UnionArray.from_sparse(kinds, [numbers, text]),
            "dense": pa.UnionArray.from_dense(kinds, pa.array(range(100), pa.int32()), [numbers, text]),
            "runs": pa.RunEndEncodedArray.from_arrays([40, 100], ["p", "q"]),
            "nothing": pa.nulls(100),
            "more": text.cast(pa.binary_view()),
        }
        for kind in (pa.date32(), pa.time32("s"), pa.time64("ns"), pa.duration("us"), pa.binary(3), pa.month_day_nano_interval()):
            columns[str(kind)] = pa.nulls(100, kind)
        table = pa.table(columns, metadata={"by": "me"})
        return table.append_column(pa.field("noted", pa.float64(), nullable=False, metadata={"unit": "m"}), numbers)

    def test_arrow(self) -> None:
        table, x = self.table(), np.arange(100.0)
        kinds = ((pa.ipc.new_file, pa.ipc.open_file), (pa.ipc.new_stream, pa.ipc.open_stream))
        for (new, read), compression in itertools.product(kinds, (None, "zstd", "lz4")):
            with new(self.path("t.arrow"), table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
                writer.write_table(table, max_chunksize=33)
            program = 'a = x.astype("i1"); gone = -x; rows = stack([x, x], 1)'
            self.submit("run", program, "x=t.arrow:a", *(f"--output={key}=t.arrow:{key}" for key in ("a", "gone", "rows")))
            got = read(self.path("t.arrow")).read_all()
            got.validate(full=True)
            self.assertEqual(got.column_names, [*table.column_names, "rows"])
            self.assertTrue(got.drop_columns(["a", "gone", "rows"]).equals(table.drop_columns(["a", "gone"]), check_metadata=True))
            self.assert_same(got["a"].to_numpy(), x.astype("i1"), "a")
            self.assert_same(got["rows"].combine_chunks().to_numpy_ndarray(), np.stack([x, x], 1), "rows")
            self.assert_reads("t.arrow:gone", -x)

    def test_a_column_of_another_length_is_refused(self) -> None:
        with pa.ipc.new_file(self.path("t.feather"), self.table().schema) as writer:
            writer.write_table(self.table())
        before = Path(self.path("t.feather")).read_bytes()
        self.assertIn("99 rows", self.submit("run", "x[1:]", "x=t.feather:a", "-o", "t.feather:a", status=2))
        self.assertIn("99 rows", self.submit("run", "x[x > 0]", "x=t.feather:a", "-o", "t.feather:b", status=2))
        self.assertIn("2 rows", self.submit("run", "a = ones(1); ones(2)", "-o", "a=n.arrow:a", "-o", "n.arrow:b", status=2))
        self.assertEqual(Path(self.path("t.feather")).read_bytes(), before)
        self.assertEqual(sorted(os.listdir(self.folder)), ["store", "t.feather"])
        for length in (3, 0, 5):  # with no other column, any length will do
            self.submit("run", f"ones({length})", "-o", "one.arrow:a")
            self.assertEqual(pa.ipc.open_file(self.path("one.arrow")).read_all().to_pydict(), {"a": [1] * length})

    def test_pandas_sees_the_new_type(self) -> None:
        frame = pd.DataFrame({"a": pd.array([1, 2], "Int64"), "b": pd.Categorical(["p", "q"])})
        frame.to_feather(self.path("t.feather"))
        self.submit("run", "x / 2", "x=t.feather:a", "-o", "t.feather:a")
        pd.testing.assert_frame_equal(pd.read_feather(self.path("t.feather")), frame.assign(a=[0.5, 1.0]))

    def test_a_file_that_cannot_be_kept_is_left_alone(self) -> None:
        for name in ("x.safetensors", "x.arrow"):
            Path(self.path(name)).write_text(json.dumps({"some": "notes"}))
            self.assertIn("leave out the :KEY", self.submit("run", "ones(2)", "-o", f"{name}:k", status=2))
            self.assertEqual(json.loads(Path(self.path(name)).read_text()), {"some": "notes"})
