"""Batches for a training loop."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from outcore import _array, _chunks, _regions
from outcore._array import Array, call
from outcore._io import asarray


def batches(
    arrays: Any, size: int, *, shuffle: bool = False, seed: int | None = None, drop_last: bool = False, ahead: int = 2
) -> Iterator[Any]:
    """Yields the rows of an array as NumPy arrays of `size` rows each, and reads ahead while the caller works.

    Args:
        arrays: An array, or a tuple of arrays of one length, whose rows stay together and come as tuples.
        size: The rows in a batch.
        shuffle: Whether the rows come in a random order. All orders are possible, as one job first shuffles the whole array on disk.
        seed: Makes that order repeatable. Give another for each epoch.
        drop_last: Whether to leave out a last batch that is short.
        ahead: How many stretches, of 16 MiB or else one batch, are read ahead.
    """
    several = isinstance(arrays, tuple | list)
    group = [asarray(x) for x in arrays] if several else [asarray(arrays)]
    if operator.index(size) < 1 or operator.index(ahead) < 1:
        raise ValueError(f"size and ahead must be positive, and are {size} and {ahead}")
    if len({len(x) for x in group}) != 1:
        raise ValueError(f"batches needs arrays of one length, and has the lengths {[len(x) for x in group]}")
    if shuffle:
        order = call("random.permutation", len(group[0]), seed=seed)
        group = [x[order] for x in group]
    if drop_last:
        group = [x[: len(x) - len(x) % size] if len(x) % size else x for x in group]
    tuples = _read(group, size, ahead, shuffle)
    return tuples if several else (batch for (batch,) in tuples)


def _read(group: Sequence[Array], size: int, ahead: int, shuffled: bool) -> Iterator[tuple[NDArray[Any], ...]]:
    length = len(group[0])
    if length == 0:
        return
    row_bytes = max(sum(x.nbytes for x in group) // length, 1)
    stretch = max(_regions.BLOCK_BYTES // (row_bytes * size), 1) * size
    bands = [_chunks.fit(x.shape, _chunks.CHUNK_BYTES // x.itemsize) for x in group]
    repeats_chunks = any(x._origin and x.chunksize[0] > stretch for x in group)
    group = _array.persist(group, bands) if shuffled or repeats_chunks else _regions.readable(group, bands)

    def fetch(start: int) -> list[NDArray[Any]]:
        return [_regions.read(x, (slice(start, min(start + stretch, length)), *(slice(0, n) for n in x.shape[1:]))) for x in group]

    for parts in _regions.read_ahead(fetch, range(0, length, stretch), ahead):
        for start in range(0, len(parts[0]), size):
            yield tuple(part[start : start + size] for part in parts)
