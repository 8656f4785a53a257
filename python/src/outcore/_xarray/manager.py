"""The chunk manager, through which xarray computes, keeps and stores outcore arrays."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from xarray.namedarray.parallelcompat import ChunkManagerEntrypoint

from outcore import _array, _chunks, _dtypes, _npy
from outcore._arguments import INLINE_BYTES
from outcore._array import Array, call
from outcore._errors import UnsupportedError
from outcore._io import asarray
from outcore._map_blocks import map_blocks
from outcore._session import current
from outcore._xarray import adapt, gufunc, store


class ChunkManager(ChunkManagerEntrypoint[Any]):
    """xarray finds it by the entry point "outcore", and documents its methods."""

    def __init__(self) -> None:
        self.array_cls = Array

    @property
    def array_api(self) -> Any:
        return sys.modules["outcore"]

    def chunks(self, data: Array) -> Any:
        return data.chunks

    def normalize_chunks(self, chunks: Any, shape: Any = None, limit: Any = None, dtype: Any = None, previous_chunks: Any = None) -> Any:
        return _chunks.listed(tuple(shape), _chunks.parse(chunks, tuple(shape), max(np.dtype(dtype).itemsize, 1)))

    def get_auto_chunk_size(self) -> int:
        return _chunks.CHUNK_BYTES

    def from_array(self, data: Any, chunks: Any, **keywords: Any) -> Any:
        """What xarray has opened by itself is a Python object, which is copied to the service when it is first needed."""
        if data.dtype.name not in _dtypes.NAMES:  # times and text stay in memory
            return np.asarray(data)
        if isinstance(data, np.ndarray | Array) or np.prod(data.shape) * data.dtype.itemsize <= INLINE_BYTES:
            return asarray(data).rechunk(chunks)
        session, dtype, shape = current(), data.dtype.name, tuple(map(int, data.shape))
        (value,) = session.promise([(dtype, shape)], lambda places: session.put(places[0], dtype, shape, _npy.slabs(data, dtype)))
        return Array(value).rechunk(chunks)

    def rechunk(self, data: Array, chunks: Any, **keywords: Any) -> Any:
        return data.rechunk(chunks)

    def unify_chunks(self, *pairs: Any, **keywords: Any) -> Any:
        arrays, dimensions = pairs[::2], pairs[1::2]
        lengths = {
            name: n for x, names in reversed(list(zip(arrays, dimensions, strict=True))) for name, n in zip(names, x.chunksize, strict=True)
        }
        unified = [x.rechunk([lengths[name] for name in names]) for x, names in zip(arrays, dimensions, strict=True)]
        return {
            name: chunks for x, names in zip(unified, dimensions, strict=True) for name, chunks in zip(names, x.chunks, strict=True)
        }, unified

    def compute(self, *data: Any, **keywords: Any) -> tuple[Any, ...]:
        return _replacing_arrays(data, _array.compute)

    def persist(self, *data: Any, **keywords: Any) -> tuple[Any, ...]:
        return _replacing_arrays(data, _array.persist)

    def store(self, sources: Any, targets: Any, **keywords: Any) -> Any:
        write = partial(store.write, [x.__copy__() for x in sources], targets, keywords.get("regions") or [None] * len(sources))
        if keywords.get("compute", True):
            return write()
        from dask.delayed import delayed  # xarray itself needs Dask to put a write off

        return delayed(lambda: write())()

    def shuffle(self, x: Array, indexer: Sequence[Sequence[int]], axis: int, chunks: Any) -> Any:
        return call("take", x, np.concatenate([np.asarray(group, np.int64) for group in indexer]), axis)

    def reduction(self, arr: Array, func: Any, *others: Any, axis: Any = None, keepdims: bool = False, **keywords: Any) -> Any:
        """xarray reduces like this only to find the first or the last element that is not NaN."""
        name = getattr(getattr(func, "keywords", {}).get("op"), "__name__", "")
        if name not in ("nanfirst", "nanlast"):
            raise UnsupportedError("outcore cannot reduce with a Python function; use apply_ufunc with dask='parallelized'")
        x = arr if name == "nanfirst" else call("flip", arr, axis)
        found = call("take_along_axis", x, (x == x).argmax(axis, keepdims=True), axis)
        return found if keepdims else found.squeeze(axis)

    def map_blocks(self, func: Callable[..., Any], *arguments: Any, dtype: Any = None, **keywords: Any) -> Any:
        if any(keywords.pop(name, None) is not None for name in ("chunks", "drop_axis", "new_axis")):
            raise UnsupportedError("outcore's chunk manager cannot map a function that changes the shape of its blocks")

        def applied(*blocks: Any) -> Any:
            remaining = iter(blocks)
            return func(*(next(remaining) if isinstance(argument, Array) else argument for argument in arguments), **keywords)

        return map_blocks(applied, *(argument for argument in arguments if isinstance(argument, Array)), dtype=dtype)

    def apply_gufunc(self, func: Callable[..., Any], signature: str, *arguments: Any, **keywords: Any) -> Any:
        return gufunc.apply(func, signature, arguments, **keywords)


def _replacing_arrays(data: Sequence[Any], change: Callable[[list[Array]], Sequence[Any]]) -> tuple[Any, ...]:
    changed = iter(change([x for x in data if isinstance(x, Array)]))
    return tuple(next(changed) if isinstance(x, Array) else x for x in data)


adapt.install()
