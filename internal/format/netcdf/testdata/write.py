"""Writes the NetCDF files of the tests: "samples FOLDER" those that are kept, and "large FOLDER" the others."""

import importlib
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

netcdf4, xarray = (importlib.import_module(name) for name in ("netCDF4", "xarray"))
FORMATS = {"cdf1": "NETCDF3_CLASSIC", "cdf2": "NETCDF3_64BIT_OFFSET", "cdf5": "NETCDF3_64BIT_DATA", "hdf5": "NETCDF4"}


def create(name: str, form: str = "hdf5", **dimensions: int | None) -> Any:
    file = netcdf4.Dataset(name, "w", format=FORMATS[form])
    for dimension, length in dimensions.items():
        file.createDimension(dimension, length)
    return file


def add(group: Any, name: str, dtype: str, dimensions: str, shape: Any, options: Any = None, **attributes: Any) -> None:
    """Adds a variable whose stored elements count up from -2."""
    fill = attributes.pop("fill", None)
    variable = group.createVariable(name, dtype, dimensions.split(), fill_value=fill, **options or {})
    variable.set_auto_maskandscale(False)
    variable.setncatts(attributes)
    if shape is not None:
        values = (np.arange(np.prod(shape, dtype=int)) - 2).reshape(shape).astype(dtype)
        variable[tuple(slice(n) for n in shape)] = values


def common(form: str) -> None:
    with create(f"{form}.nc", form, time=None, y=3, x=5, letter=4) as file:
        file.setncatts({"title": "größe", "empty": "", "numbers": np.array([1.5, np.inf], "f4"), "one": np.int16(1)})
        add(file, "time", "f8", "time", (7,), units="days since 2000-01-01")
        add(file, "t", "i2", "time y x", (7, 3, 5), fill=-1, scale_factor=0.1, add_offset=273.15, units="K")
        add(file, "flag", "i1", "time", (7,), _Unsigned="true", fill=-1)
        add(file, "odd", "i4", "time", (7,))
        add(file, "x", "f4", "x", (5,))
        add(file, "scalar", "i4", "", ())
        file.createVariable("names", "S1", ("y", "letter"))[:] = np.array([b"ab", b"", b"wxyz"]).view("S1").reshape(3, 4)
        if form in ("cdf5", "hdf5"):
            add(file, "wide", "u8", "y", (3,), largest=np.uint64(2**63))


def packings() -> None:
    """Has each kind of stored type with each kind of attributes, by which xarray chooses the decoded type."""
    single, double = np.float32(0.3), np.float64(0.3)
    attributes: list[dict[str, Any]] = [
        {"fill": 0},
        {"missing_value": np.array([1, 2], "i2")},
        {"scale_factor": single},
        {"add_offset": single},
        {"scale_factor": single, "add_offset": single, "fill": 1},
        {"scale_factor": single, "add_offset": single},
        {"scale_factor": double, "add_offset": double, "fill": 1},
    ]
    with create("packings.nc", "cdf5", x=6) as file:
        for dtype in ("u1", "i2", "i4", "i8", "f4", "f8"):
            for i, chosen in enumerate(attributes):
                add(file, f"{dtype}-{i}", dtype, "x", (6,), **chosen)


def features() -> None:
    with create("features.nc", time=None, y=3, x=4, both=2) as file:
        checked = {"zlib": True, "shuffle": True, "fletcher32": True, "chunksizes": (2, 3)}
        add(file, "long", "f8", "time x", (5, 4), checked, fill=np.nan)
        add(file, "short", "i2", "time", (2,), fill=-9)
        add(file, "late", "f4", "x time", (4, 5), {"compression": "zstd", "chunksizes": (2, 2)})
        add(file, "never", "u2", "time y", None)
        add(file, "y", "i4", "x", (4,))
        add(file, "both", ">i4", "both x", (2, 4), {"endian": "big"})
        inner = file.createGroup("outer/inner")
        inner.createDimension("x", 2)
        inner.setncattr_string("words", ["a", "bc"])
        add(inner, "t", "f4", "y x", (3, 2))
        file.createVariable("station", str, ("time",))[:2] = np.array(["Zürich", "Bern"], object)
    data = xarray.Dataset({"mask": ("x", [True, False, True])}, {"x": ["a", "bb", "c"]})
    data.to_netcdf("xarray.nc", format="NETCDF4_CLASSIC")


def samples() -> None:
    for form in FORMATS:
        common(form)
    packings()
    features()
    with create("one-record.nc", "cdf1", time=None, x=3) as file:
        add(file, "t", "i2", "time x", (5, 3))
    with create("no-records.nc", "cdf1", time=None) as file:
        add(file, "t", "i2", "time", None)
        add(file, "u", "i2", "time", None)
    years: list[dict[str, Any]] = [{"scale_factor": np.float32(2), "fill": -1}, {"add_offset": 0.5}, {}]
    for year, attributes in enumerate(years):
        with create(f"year-{year}.nc", "cdf1", time=3) as file:
            add(file, "t", "i2", "time", (3,), units="K", **attributes)


def large() -> None:
    for form in FORMATS:
        with create(f"{form}.nc", form, time=None, y=201, x=301) as file:
            options = {"zlib": True, "chunksizes": (7, 150, 301)} if form == "hdf5" else {}
            add(file, "t", "i2", "time y x", (9, 201, 301), options, fill=5, scale_factor=0.01, add_offset=3.0)
            add(file, "u", "f8", "time y x", (9, 201, 301), options, scale_factor=np.float32(0.1))
            for i in range(40):
                add(file, f"v{i}", "f4", "time", (9,), **{f"a{j}": j for j in range(i)})


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(exist_ok=True)
    os.chdir(sys.argv[2])
    {"samples": samples, "large": large}[sys.argv[1]]()
