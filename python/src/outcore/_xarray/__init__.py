"""xarray on outcore arrays. Only the modules below this one import xarray."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from outcore._settings import Path

if TYPE_CHECKING:
    import xarray


def open_dataset(source: Path, *, mask_and_scale: bool = True, drop_variables: str | Iterable[str] = (), **decoding: Any) -> xarray.Dataset:
    """Opens a NetCDF or HDF5 file, a Zarr group or a pattern of those, as an `xarray.Dataset` of lazy outcore arrays.

    The service reads the files, so neither netCDF4 nor zarr is needed. Index coordinates, times and text are loaded.

    Args:
        source: Such as "era.nc", "era-*.nc", "s3://bucket/era.zarr", or "file.nc:group/*" for a group in a file.
        mask_and_scale: Whether to apply `scale_factor`, `add_offset`, `_FillValue` and the like.
        drop_variables: The variables to leave out.
        decoding: Other arguments of `xarray.decode_cf`, such as `decode_times`.
    """
    try:
        from outcore._xarray.dataset import read
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"open_dataset needs xarray: {error}", name=error.name) from error
    return read(source, mask_and_scale, {drop_variables} if isinstance(drop_variables, str) else set(drop_variables), decoding)
