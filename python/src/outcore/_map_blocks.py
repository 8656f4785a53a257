"""A user's own function, block by block."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from outcore import _chunks, _dtypes
from outcore._array import Array, call
from outcore._blockwise import Blockwise, Result, block_for
from outcore._chunks import Shape
from outcore._io import asarray


def map_blocks(
    function: Callable[..., Any],
    /,
    *arrays: Any,
    depth: int | Sequence[int] | Mapping[int, int] = 0,
    boundary: str | None = None,
    dtype: Any = None,
    shape: Sequence[int] | None = None,
    chunks: Any = None,
    processes: int | None = None,
    **keywords: Any,
) -> Array:
    """Applies a function of NumPy arrays to each block of some arrays of one shape, lazily.

    The function runs in forks of this process, several blocks at a time, when the result is first needed. The result is
    then kept in the store, so each block is computed once.

    Args:
        function: It gets a block of each array, and `keywords`, and returns an array of the blocks' shape.
        arrays: They may differ in their last axes if `shape` is given.
        depth: The halo: how many more elements a block has on each side, which are cut from its result. Give one number, one
            for each axis, or a dict by axis.
        boundary: A mode of `pad`, which gives blocks a halo beyond the array's edges. By default they have none there, so that
            a filter's own `mode` applies as it would to the whole array.
        dtype: The result's, by default that of the first array.
        shape: The result's, if it is not that of the arrays. The leading axes on which they all agree are cut into blocks, and
            the function gets and returns the others whole.
        chunks: The block, in one of Dask's forms, such as {0: 100, 1: -1}. By default it has about 16 MiB.
        processes: How many run at once, by default one for each core.
    """
    if not callable(function) or not arrays:
        raise TypeError("map_blocks takes a function, and then at least one array")
    if processes is not None and operator.index(processes) < 1:
        raise ValueError(f"processes must be positive, not {processes}")
    inputs = [asarray(x) for x in arrays]
    first = inputs[0]
    if shape is None and any(x.shape != first.shape for x in inputs):
        raise ValueError(f"map_blocks needs arrays of one shape, and has {[x.shape for x in inputs]}; use broadcast_arrays, or give shape")
    whole = first.shape if shape is None else tuple(map(operator.index, shape))
    loop = _common_start([whole, *(x.shape for x in inputs)])
    depths = _depths(depth, len(loop))
    result = Result(first._value.dtype, whole[len(loop) :], "safe") if dtype is None else Result(_dtypes.name_of(dtype), whole[len(loop) :])
    if chunks is None:
        block = block_for(loop, depths, inputs, [result], first.chunksize[: len(loop)] if first._origin else None)
    else:
        block = _chunks.parse(chunks, loop, first.itemsize)
    if boundary is not None:
        inputs = [call("pad", x, [(d, d) for d in depths] + [(0, 0)] * (x.ndim - len(loop)), boundary) for x in inputs]
    applied = partial(function, **keywords) if keywords else function
    return Blockwise(applied, loop, block, depths, [result], boundary is not None, processes).lazily(inputs)[0]


def _common_start(shapes: Sequence[Shape]) -> Shape:
    lengths = list(zip(*shapes, strict=False))
    return shapes[0][: next((axis for axis, each in enumerate(lengths) if len(set(each)) > 1), len(lengths))]


def _depths(depth: int | Sequence[int] | Mapping[int, int], rank: int) -> Shape:
    if isinstance(depth, Mapping):
        by_axis = {normalize_axis_index(axis, rank): n for axis, n in depth.items()}
        depth = [by_axis.get(axis, 0) for axis in range(rank)]
    depths = tuple(map(operator.index, depth if isinstance(depth, Sequence) else [depth] * rank))
    if len(depths) != rank or any(n < 0 for n in depths):
        raise ValueError(f"depth must be a number that is not negative, or one for each of {rank} axes, and is {depth!r}")
    return depths
