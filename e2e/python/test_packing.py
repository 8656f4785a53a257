"""decode gives what xarray gives for a Zarr array's CF attributes, and a job that does not choose is warned."""

import itertools
import json
import warnings
from typing import Any

import numpy as np
import xarray as xr
import zarr
from harness import Case
from xarray.backends.zarr import FillValueCoder

# A dtype, its _FillValue, and its other attributes.
CASES: list[tuple[str, Any, dict[str, Any]]] = [
    ("i2", -2, {"scale_factor": 0.1, "add_offset": 273.15}),
    ("i2", 7, {}),
    ("i4", 7, {"missing_value": [0, 100.5, 1]}),
    ("u1", None, {"scale_factor": 3}),
    ("i4", None, {"add_offset": 3}),
    ("i1", -2, {"_Unsigned": "true", "scale_factor": 0.5}),
    ("u1", None, {"_Unsigned": "false"}),
    ("f4", -2.0, {}),
    ("f4", 7.0, {"scale_factor": 0.1}),
    ("f4", np.nan, {"scale_factor": 0.1, "add_offset": 1.5}),
    ("f2", None, {"missing_value": 7}),
    ("f8", np.nan, {"missing_value": np.nan}),
    ("c8", 7 + 0j, {}),
]
VALUES = np.array([[-2, -1, 0], [1, 7, 100]])


class PackingTest(Case):
    def setUp(self) -> None:
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def write(self, path: str, version: Any, dtype: str, fill: Any, attributes: dict[str, Any]) -> np.ndarray:
        options: dict[str, Any] = {"fill_value": fill, "attributes": attributes | {"_ARRAY_DIMENSIONS": ["y", "x"]}}
        if version == 3:
            mask = {} if fill is None else {"_FillValue": FillValueCoder.encode(fill, np.dtype(dtype))}
            options = {"dimension_names": ("y", "x"), "attributes": attributes | mask}
        zarr.open_group(self.path(path), mode="w", zarr_format=version).create_array("t", data=VALUES.astype(dtype), **options)
        return xr.open_zarr(self.path(path), consolidated=False, chunks=None).t.values

    def warnings_of(self, *args: str) -> str:
        return " ".join(json.loads(self.submit(*args, "x=p.zarr:t", "--json")).get("warnings", []))

    def test_decode(self) -> None:
        for version, case in itertools.product((2, 3), CASES):
            with self.subTest(version=version, case=case):
                self.assert_reads("p.zarr:t", self.write("p.zarr", version, *case), "decode(x)")

    def test_each_file_of_a_pattern_is_decoded_by_its_own_attributes(self) -> None:
        for dtype in ("i2", "i4", "f4", "u1"):
            cases = [(dtype, None, {}), *(case for case in CASES if case[0] == dtype)]
            want = np.concatenate([self.write(f"{dtype}-{i}.zarr", 2 + i % 2, *case) for i, case in enumerate(cases)])
            self.assert_reads(f"{dtype}-*.zarr:t", want.T[::-1], "decode(x).T[::-1]")
            self.assert_reads(f"{dtype}-*.zarr:t", want + np.tile(VALUES.astype(dtype), (len(cases), 1)), "decode(x) + packed(x)")

    def test_warnings(self) -> None:
        self.write("p.zarr", 3, *CASES[0])
        for command, program in itertools.product(("run", "explain"), ("x.sum()", "x[: arange(2).sum()] * 2")):
            self.assertEqual(self.warnings_of(command, program).count("scale_factor, add_offset, _FillValue"), 1)
        self.assertIn("scale_factor", self.warnings_of("plot", "x", "-o", "x.png"))
        self.assertEqual(self.warnings_of("run", "decode(x) + packed(x)"), "")
        self.write("p.zarr", 2, "f4", np.nan, {})
        self.assertEqual(self.warnings_of("run", "x"), "")
        zarr.open_group(self.path("p.zarr"), mode="w", zarr_format=2).create_array("t", data=VALUES, fill_value=0)
        self.assertEqual(self.warnings_of("run", "x"), "")
