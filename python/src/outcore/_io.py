"""Where arrays come from, and where their elements go."""

import os
from collections.abc import Mapping
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from outcore import _array, _calls, _chunks, _dtypes, _jobs
from outcore._arguments import copied, holders_in, is_sliceable
from outcore._array import Array, call
from outcore._session import Session, current
from outcore._settings import Path


def place_of(path: Path) -> str:
    """Returns a source or a destination as the service must get it, since its folder is not this process's."""
    text = os.fspath(path)
    if text.startswith("@") or "://" in text:
        return text
    return os.path.join(os.getcwd(), os.path.expanduser(text))


def open_in(session: Session, place: str) -> Array:
    answer = session.ask("/inputs", {"source": place})
    value = session.value(answer["result"])
    return Array(value, (value.shape, tuple(answer["chunk"])) if answer.get("chunk") else None)


def open(source: Path) -> Array:
    """Returns a lazy array of a file or a stored tensor, and reads only what describes it.

    A source is any that `submit` takes, such as "x.npy", "volume.h5:raw", "part-*.parquet:v", "s3://bucket/era.zarr/t" or "@name".
    """
    return open_in(current(), place_of(source))


def asarray(obj: Any, /, dtype: Any = None, *, device: Any = None, copy: bool | None = None) -> Array:
    """Returns an outcore array as it is, and copies anything else to the service.

    An array of another library, such as h5py, Zarr or Dask, is read a slab at a time. The copy is deleted once no array refers to it.
    """
    _calls.check_device(device)
    if isinstance(getattr(obj, "data", None) if hasattr(obj, "dims") else None, Array):  # xarray's
        obj = obj.data
    if isinstance(obj, Array):
        converts = dtype is not None and _dtypes.name_of(dtype) != obj._value.dtype
        if converts and copy is False:
            raise ValueError(f"converting {obj._value.dtype} to {_dtypes.name_of(dtype)} needs a copy, and copy=False forbids that")
        return obj.astype(dtype) if converts else obj.__copy__() if copy else obj
    if copy is False:
        raise ValueError(f"a {type(obj).__name__} has to be copied to the service, and copy=False forbids that")
    if any(True for _ in holders_in([obj])):
        stacked: Array = call("stack", [asarray(item) for item in obj], dtype=dtype)
        return stacked
    if not is_sliceable(obj):
        obj = np.asarray(obj, None if dtype is None else _dtypes.named(_dtypes.name_of(dtype)))
    return Array(copied(obj, dtype=dtype))


def array(obj: Any, /, dtype: Any = None, *, device: Any = None, copy: bool | None = True) -> Array:
    """As `asarray`, but always returns a new array."""
    return asarray(obj, dtype, device=device, copy=copy)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """Copies an array of any library that has DLPack to the service."""
    return asarray(x if isinstance(x, Array) else np.from_dlpack(x), device=device, copy=copy)


def _checked(function: str, arrays: tuple[Any, ...]) -> tuple[Array, ...]:
    for x in arrays:
        if not isinstance(x, Array):
            raise TypeError(f"{function} takes outcore arrays, each as an argument of its own, and got a {type(x).__name__}")
    return arrays


def compute(*arrays: Array) -> tuple[NDArray[Any], ...]:
    """Returns a NumPy array for each array, from one job, which reads what they have in common once."""
    return tuple(_array.compute(_checked("compute", arrays)))


def persist(*arrays: Array) -> tuple[Array, ...]:
    """Computes some arrays in one job, and returns arrays that read the results from the store.

    Each result is deleted once no array is computed from it, or when this process ends.
    """
    return tuple(_array.persist(_checked("persist", arrays))) if arrays else ()


def _outputs(arrays: list[Array], places: list[str] | None, chunks: Any) -> tuple[Session, list[_jobs.Output]]:
    session, values = _array.in_graph(arrays)
    outputs = []
    for x, value, place in zip(arrays, values, places or [session.temporary() for _ in arrays], strict=True):
        if chunks is not None:
            outputs.append(_jobs.Output(value, place, _chunks.parse(chunks, x.shape, x.itemsize, x.chunksize)))
        else:  # an array that has no chunked origin leaves the choice to the planner
            outputs.append(_jobs.Output(value, place, x.chunksize if x._origin and x._origin[0] == x.shape else None))
    return session, outputs


@overload
def save(destination: Path, array: Any, /, *, chunks: Any = None) -> None: ...
@overload
def save(destinations: Mapping[Any, Any], /, *, chunks: Any = None) -> None: ...
def save(destination: Path | Mapping[Any, Any], array: Any = None, /, *, chunks: Any = None) -> None:
    """Writes an array to a destination, or each array of a dict to its key, as one job.

    A destination is any that `submit` takes, such as "y.npy", "out.zarr/t", "model.safetensors:head" or "@name". It changes
    only once the whole job has succeeded. `chunks` is the chunk of a Zarr array or a stored tensor, in one of Dask's forms.
    """
    if isinstance(destination, Mapping) != (array is None):
        raise TypeError("save takes a destination and an array, or one dict of arrays by destination")
    pairs = destination if isinstance(destination, Mapping) else {destination: array}
    places = [place_of(place) for place in pairs]
    if pairs:
        _jobs.run(*_outputs([asarray(x) for x in pairs.values()], places, chunks))


class Explanation(str):
    """The text of `submit explain`. Its `details` are those of `submit explain --json`."""

    details: dict[str, Any]

    def __repr__(self) -> str:
        return str(self)


def explain(*arrays: Array, verbose: bool = False) -> Explanation:
    """Says what computing some arrays would do, and the memory and disk that it would need.

    With `verbose`, it also says what each of the planner's passes did or declined.
    """
    if not arrays:
        raise TypeError("explain needs at least one array")
    answer = _jobs.explain(*_outputs(list(_checked("explain", arrays)), None, None), verbose)
    explanation = Explanation(answer["text"])
    explanation.details = answer["plan"]
    return explanation
