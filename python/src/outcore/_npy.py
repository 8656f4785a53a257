"""Elements on their way to and from the service, as .npy streams."""

import io
import math
from collections.abc import Iterable, Iterator
from http.client import HTTPResponse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outcore import _chunks, _dtypes
from outcore._errors import ServiceError

CONTENT_TYPE = "application/x-npy"
_SLAB_BYTES = 16 << 20


def raw(elements: NDArray[Any]) -> memoryview:
    """Returns the bytes of a contiguous array."""
    return elements.reshape(-1).view(np.uint8).data


def receive(response: HTTPResponse, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Reads the next tensor of a stream straight into a new array."""
    elements = np.empty(shape, _dtypes.named(dtype))
    major, _ = np.lib.format.read_magic(response)
    response.read(int.from_bytes(response.read(2 if major == 1 else 4), "little"))  # the header says what is known
    rest = raw(elements)
    while rest:
        count = response.readinto(rest)
        if not count:
            raise ServiceError("the service broke off while it sent an array")
        rest = rest[count:]
    return elements


def stream(dtype: str, shape: tuple[int, ...], parts: Iterable[Any]) -> tuple[Iterator[Any], int]:
    """Returns the stream of a tensor whose bytes come in parts, and its length."""
    header = io.BytesIO()
    descr = dtype if dtype == "bfloat16" else _dtypes.named(dtype).str
    np.lib.format.write_array_header_1_0(header, {"descr": descr, "fortran_order": False, "shape": shape})

    def whole() -> Iterator[Any]:
        yield header.getvalue()
        yield from parts

    return whole(), header.tell() + math.prod(shape) * _dtypes.itemsize(dtype)


def slabs(array: Any, dtype: str) -> Iterator[memoryview]:
    """Yields the bytes in C order of anything that has a shape and can be sliced, and reads only a slab of it at a time."""
    shape = tuple(array.shape)
    for region in _chunks.regions(shape, _chunks.fit(shape, _SLAB_BYTES // _dtypes.itemsize(dtype))):
        yield raw(np.ascontiguousarray(array[region], _dtypes.named(dtype)))
