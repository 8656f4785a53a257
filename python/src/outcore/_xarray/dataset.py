"""A dataset from the service's description of some files."""

import glob
import warnings
from typing import Any

import numpy as np
import xarray as xr
from xarray.namedarray.parallelcompat import list_chunkmanagers

from outcore import _array, _settings
from outcore._array import Array, call
from outcore._io import open_in, place_of
from outcore._session import current
from outcore._xarray import manager  # noqa: F401 (it adapts xarray)

_PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")
_NOT_FINITE = {"NaN": np.nan, "Infinity": np.inf, "-Infinity": -np.inf}


def read(source: _settings.Path, mask_and_scale: bool, dropped: set[str], decoding: dict[str, Any]) -> xr.Dataset:
    if "outcore" not in list_chunkmanagers():  # xarray would hand the arrays to Dask, which computes each block as a job of its own
        raise ImportError("xarray does not find outcore's chunk manager; install outcore with pip, as being on the path is not enough")
    session, place = current(), place_of(source)
    described = session.ask("/dataset", {"source": place})
    keys = [key for key in described["keys"] if "/" not in key["key"] and key["key"] not in dropped]
    arrays: dict[str, Array] = {}
    variables: dict[str, xr.Variable] = {}
    phony: dict[tuple[int, int], str] = {}
    for key in keys:
        name, attributes = key["key"], _attributes(key)
        encoding: dict[str, Any] = {}
        if key.get("error"):
            warnings.warn(f"{name} is left out of the dataset: {key['error']}", stacklevel=3)
            continue
        if "dtype" in key:
            stored = open_in(session, key["source"])
            arrays[name] = call("decode" if mask_and_scale else "packed", stored)
            if mask_and_scale:
                packing = {name: attributes.pop(name) for name in _PACKING if name in attributes}
                encoding = {} if glob.has_magic(place.removesuffix("*")) else packing | {"dtype": stored.dtype}  # files may differ
            data = np.broadcast_to(np.zeros((), arrays[name].dtype), stored.shape)
        else:
            data = np.array(key.get("text", ()), str).reshape(key["shape"])
        variables[name] = xr.Variable(_dimensions(key, phony), data, attributes, encoding)
    return _decoded(xr.Dataset(variables, attrs=_attributes(described)), arrays, decoding)


def _decoded(outline: xr.Dataset, arrays: dict[str, Array], decoding: dict[str, Any]) -> xr.Dataset:
    """Has xarray decode a dataset with zeros in the place of some arrays, and then puts those in."""
    with warnings.catch_warnings(action="ignore"):
        trial = xr.decode_cf(outline, mask_and_scale=False, **decoding)
    needed = [name for name in arrays if name in trial.xindexes or trial[name].dtype.kind not in "biufc" or trial[name].ndim == 0]
    for name in needed:
        if arrays[name].nbytes > _settings.load_limit():
            raise MemoryError(f"{name} would have to be loaded, and is above the load_limit; give decode_times=False, or drop_variables")
    loaded = dict(zip(needed, _array.compute([arrays[name] for name in needed]), strict=True))
    variables = {name: xr.Variable(v.dims, loaded.get(str(name), v.data), v.attrs, v.encoding) for name, v in outline.variables.items()}
    dataset = xr.decode_cf(xr.Dataset(variables, attrs=outline.attrs), mask_and_scale=False, **decoding)
    for key, variable in dataset.variables.items():
        if key in arrays and key not in loaded:
            x = arrays[str(key)]
            variable.data = x if x.dtype == variable.dtype else x.astype(variable.dtype)
        else:
            variable.load()
    return dataset


def _attributes(described: dict[str, Any]) -> dict[str, Any]:
    def value(item: Any) -> Any:
        if isinstance(item, list):
            return [value(each) for each in item]
        return _NOT_FINITE.get(item, item) if isinstance(item, str) else item

    fill = {} if described.get("fill_value") is None else {"_FillValue": described["fill_value"]}
    return {name: value(item) for name, item in ((described.get("attributes") or {}) | fill).items()}


def _dimensions(key: dict[str, Any], phony: dict[tuple[int, int], str]) -> list[str]:
    """Returns a variable's dimensions. Axes without names share one for each length, as in netCDF4."""
    shape, names = key["shape"], key.get("dimensions") or [""] * len(key["shape"])
    return [
        name or phony.setdefault((shape[axis], shape[:axis].count(shape[axis])), f"phony_dim_{len(phony)}")
        for axis, name in enumerate(names)
    ]
