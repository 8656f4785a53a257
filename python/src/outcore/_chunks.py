"""Regular grids of blocks.

The service cuts its work as it sees fit, so an array's chunks only say how it is best written to Zarr or read in blocks.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

type Shape = tuple[int, ...]
type Region = tuple[slice, ...]

CHUNK_BYTES = 4 << 20
_LEAST_INHERITED_BYTES = 128 << 10
_MOST_LISTED = 1 << 20  # chunks along an axis


class Chunks(tuple[Shape, ...]):
    """The lengths of the chunks along each axis, as Dask gives them."""


def fit(shape: Shape, elements: int, grain: Shape | None = None) -> Shape:
    """Returns the largest block of whole grains with at most some elements, filling the last axes first."""
    block = [max(min(n, g), 1) for n, g in zip(shape, grain or (1,) * len(shape), strict=True)]
    for axis in reversed(range(len(shape))):
        block[axis] = max(min(shape[axis], block[axis] * (elements // math.prod(block))), block[axis])
        if block[axis] < shape[axis]:
            break
    return tuple(block)


def regions(shape: Shape, block: Shape) -> Iterator[Region]:
    """Yields the blocks of a grid in C order."""
    for corner in itertools.product(*(range(0, n, step) for n, step in zip(shape, block, strict=True))):
        yield tuple(slice(start, min(start + step, n)) for start, step, n in zip(corner, block, shape, strict=True))


def count(shape: Shape, block: Shape) -> int:
    return math.prod(-(-n // step) for n, step in zip(shape, block, strict=True))


def chunk_for(shape: Shape, itemsize: int, origin: tuple[Shape, Shape] | None) -> Shape:
    """Returns the chunk of an array, given the shape and the chunk of one that it is computed from."""
    if origin and len(origin[1]) == len(shape):
        chunk = fit(shape, 0, origin[1])
        if origin[0] == shape or math.prod(chunk) * itemsize >= _LEAST_INHERITED_BYTES:
            return chunk
    return fit(shape, CHUNK_BYTES // itemsize)


@lru_cache(maxsize=64)
def listed(shape: Shape, chunk: Shape) -> Chunks:
    def along(n: int, step: int) -> Shape:
        whole, rest = divmod(n, step := max(step, n // _MOST_LISTED))
        return (step,) * whole + (rest,) * (rest > 0 or n == 0)

    return Chunks(map(along, shape, chunk))


def parse(chunks: Any, shape: Shape, itemsize: int, present: Shape | None = None) -> Shape:
    """Returns the chunk that an argument in one of Dask's forms asks for. An axis that it leaves out stays as it is."""
    if isinstance(chunks, Mapping):
        by_axis = {axis % len(shape): wish for axis, wish in chunks.items()}
        wishes = [by_axis.get(axis) for axis in range(len(shape))]
    elif isinstance(chunks, Sequence) and not isinstance(chunks, str):
        wishes = list(chunks)
    else:
        wishes = [chunks] * len(shape)
    if len(wishes) != len(shape):
        raise ValueError(f"the chunks {chunks!r} do not suit an array of {len(shape)} axes")
    fixed: dict[int, int] = {}
    for axis, wish in enumerate(wishes):
        if wish is None:
            fixed[axis] = (present or shape)[axis]
        elif not isinstance(wish, str):
            length = int(max(wish) if isinstance(wish, Sequence) else wish)
            if length < 1 and length != -1 and shape[axis] > 0:
                raise ValueError(f"a chunk's length must be positive, or -1 for the whole axis, not {length}")
            fixed[axis] = shape[axis] if length == -1 else min(length, shape[axis])
    bounds = tuple(fixed.get(axis, n) for axis, n in enumerate(shape))
    return fit(bounds, CHUNK_BYTES // itemsize, tuple(fixed.get(axis, 1) for axis in range(len(shape))))
