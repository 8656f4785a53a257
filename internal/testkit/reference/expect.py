"""Prints, in JSON, what h5py reads from an HDF5 file, or xarray from a NetCDF file, for each file that is named."""

import hashlib
import importlib
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

h5py, xarray = (importlib.import_module(name) for name in ("h5py", "xarray"))
OF_SCALES = ("DIMENSION_LIST", "REFERENCE_LIST", "DIMENSION_LABELS")


def plain(value: Any) -> Any:
    """Returns numbers or strings as JSON has them, and raises TypeError for anything else."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, bool | int | float | str):
        return value
    raise TypeError(value)


def attributes_of(attributes: Any, hidden: tuple[str, ...] = ()) -> dict[str, Any]:
    shown = {}
    for name in attributes:
        try:
            if name not in hidden:
                shown[name] = plain(attributes[name])
        except (TypeError, OSError):
            continue
    return shown


def tensor(value: Any, dimensions: list[str], attributes: dict[str, Any]) -> dict[str, Any]:
    value = np.array(value)
    attributes.pop("_FillValue", None)
    entry = {"shape": value.shape, "dimensions": dimensions if any(dimensions) else None, "attributes": attributes}
    if value.dtype.kind in "biufc":
        value = value.astype(value.dtype.newbyteorder("<"))
        if value.dtype.kind == "f":
            value[np.isnan(value)] = np.nan
        return entry | {"dtype": value.dtype.name, "sha256": hashlib.sha256(value.tobytes()).hexdigest()}
    if value.dtype.kind in "SUO" and all(isinstance(item, str | bytes) for item in value.flat):
        return entry | {"strings": plain(value.ravel())}
    return {}


def read_dataset(dataset: Any) -> dict[str, Any]:
    if dataset.shape is None:
        return {}
    value, names = dataset[()], []
    for axis, dimension in enumerate(dataset.dims):
        scales = [dataset] if axis == 0 and dataset.is_scale else dimension.values()
        names.append(dimension.label or (Path(scales[0].name).name if scales else ""))
    hidden = (*OF_SCALES, "CLASS", "NAME") if dataset.is_scale else OF_SCALES
    return tensor(value, names + [""] * (np.ndim(value) - len(names)), attributes_of(dataset.attrs, hidden))


def read_hdf5(path: str) -> dict[str, Any]:
    with h5py.File(path) as file:
        keys, groups = {}, {"": attributes_of(file.attrs)}

        def visit(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset):
                keys[name] = read_dataset(item)
            elif isinstance(item, h5py.Group):
                groups[name] = attributes_of(item.attrs)

        file.visititems(visit)
    return {"keys": keys, "groups": groups}


def read_netcdf(path: str) -> dict[str, Any]:
    keys, groups = {}, {}
    options = {"decode_times": False, "decode_timedelta": False, "decode_coords": False, "create_default_indexes": False}
    for group, dataset in xarray.open_groups(path, engine="netcdf4", **options).items():
        groups[group.strip("/")] = attributes_of(dataset.attrs)
        for name, variable in dataset.variables.items():
            names = ["" if dimension.startswith("phony_dim_") else dimension for dimension in variable.dims]
            keys[f"{group}/{name}".lstrip("/")] = tensor(variable.values, names, attributes_of(variable.attrs))
        dataset.close()
    return {"keys": keys, "groups": groups}


def read(path: str) -> dict[str, Any]:
    return read_netcdf(path) if Path(path).suffix in (".nc", ".nc4") else read_hdf5(path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    lines = [f"{json.dumps(Path(path).name)}: {json.dumps(read(path), separators=(',', ':'))}" for path in sys.argv[1:]]
    print("{\n" + ",\n".join(lines) + "\n}")
