"""Mends the places where xarray takes every chunked array for Dask's. Each acts on outcore arrays alone."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import xarray as xr
from xarray.backends import zarr
from xarray.core import groupby, indexing, resample

from outcore._array import Array
from outcore._chunks import Chunks


def _holds_arrays(obj: Any) -> bool:
    variables = obj.variables.values() if isinstance(obj, xr.Dataset) else [obj.variable]
    return any(isinstance(variable._data, Array) for variable in variables)


def _replace(owner: Any, name: str, is_ours: Callable[..., bool], instead: Callable[..., Any]) -> None:
    """Has a function of xarray's call another, with itself and its arguments, if they are ours."""
    original = getattr(owner, name, None)
    if original is None:  # this version of xarray does without it
        return

    @wraps(original)
    def chosen(*arguments: Any, **keywords: Any) -> Any:
        return instead(original, *arguments, **keywords) if is_ours(*arguments, **keywords) else original(*arguments, **keywords)

    setattr(owner, name, chosen)


def _is_our_grouping(self: Any, *_: Any, **__: Any) -> bool:
    return _holds_arrays(self._original_obj)


def _without_flox(_: Any, self: Any, dim: Any, *, func: str, **keywords: Any) -> Any:
    for name in ("numeric_only", "fill_value", "method", "engine"):
        keywords.pop(name, None)
    with xr.set_options(use_flox=False):
        return getattr(self, func)(**keywords) if func in ("first", "last") else getattr(self, func)(dim=dim, **keywords)


def _with_our_manager(original: Any, *arguments: Any, **keywords: Any) -> Any:
    with xr.set_options(chunk_manager="outcore"):
        return original(*arguments, **keywords)


def _as_numpy_does(original: Any, self: Any, *arguments: Any) -> Any:
    return getattr(indexing.NdArrayLikeIndexingAdapter(self.array), original.__name__)(*arguments)


def install() -> None:
    # flox would load the array. Without it, xarray loops over the groups, which _groups turns into one pass.
    for owner in (groupby.GroupBy, resample.Resample):
        _replace(owner, "_flox_reduce", _is_our_grouping, _without_flox)
    # What these chunk would otherwise become Dask's.
    _replace(groupby.GroupBy, "_binary_op", _is_our_grouping, _with_our_manager)
    _replace(xr.Dataset, "chunk", lambda self, *_, **__: _holds_arrays(self), _with_our_manager)
    # xarray allows an array of the array API no pointwise selection, though ours has all of NumPy's indexing.
    for name in ("_vindex_get", "_vindex_set", "_oindex_set"):
        _replace(indexing.ArrayApiIndexingAdapter, name, lambda self, *_: isinstance(self.array, Array), _as_numpy_does)
    # No two tasks write one chunk of a Zarr array, whatever the chunks of what is written.
    _replace(
        zarr, "validate_grid_chunks_alignment", lambda *_, nd_v_chunks=None, **__: isinstance(nd_v_chunks, Chunks), lambda *_, **__: None
    )
