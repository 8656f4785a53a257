"""The JSON forms of a call's arguments and results, which the Go package internal/lang/calls describes."""

import base64
import math
import operator
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from outcore import _dtypes, _npy
from outcore._errors import UnsupportedError
from outcore._session import Session, Value, current

INLINE_BYTES = 32 << 10  # a larger array is uploaded
_LONGEST_LIST = 4096  # a longer one goes as an array


class Holder:
    """What Array is to the modules below it."""

    __slots__ = ("_value",)
    _value: Value


def is_sliceable(thing: Any) -> bool:
    """Says whether it is an array of NumPy's, or of a library such as h5py, Zarr or Dask."""
    return all(hasattr(thing, name) for name in ("shape", "dtype", "__getitem__")) and not isinstance(thing, type)


def copied(array: Any, session: Session | None = None, dtype: Any = None) -> Value:
    """Returns a value with the present elements of a sliceable array."""
    if isinstance(array, np.ma.MaskedArray):
        raise UnsupportedError("outcore has no masked arrays; give array.filled(numpy.nan)")
    name = _dtypes.name_of(array.dtype if dtype is None else dtype)
    if math.prod(array.shape) * _dtypes.itemsize(name) <= INLINE_BYTES:
        return Value.holding(np.asarray(array).astype(_dtypes.named(name), order="C"))
    return (session or current()).upload(array, name)


def holders_in(items: Iterable[Any]) -> Iterator[Any]:
    """Yields the arrays among some arguments, and in their lists and tuples."""
    for item in items:
        if isinstance(item, Holder):
            yield item
        elif isinstance(item, list | tuple):
            yield from holders_in(item)


class Encoder:
    """Encodes the arguments of one call, and holds what it uploads for them."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._held: list[Value] = []

    def __call__(self, argument: Any) -> Any:
        match argument:
            case Holder():
                return self._value(argument._value)
            case np.bool():
                return bool(argument)
            case None | str():
                return argument
            case np.generic() | np.ndarray():  # before float, as numpy.float64 is one, and keeps its type where a float would not
                return self._value(copied(argument, self._session))
            case int():
                return argument
            case float():
                return argument if math.isfinite(argument) else {"float": repr(argument)}
            case complex():
                return {"complex": [repr(argument.real), repr(argument.imag)]}
            case range() | list() | tuple() if len(argument) > _LONGEST_LIST and not any(True for _ in holders_in(argument)):
                return self(np.asarray(argument))
            case range() | list():
                return [self(item) for item in argument]
            case tuple():
                return {"tuple": [self(item) for item in argument]}
            case slice():
                return {"slice": [None if n is None else operator.index(n) for n in (argument.start, argument.stop, argument.step)]}
            case dict():
                return {"dict": [self(item) for pair in argument.items() for item in pair]}
            case type() | np.dtype():
                return {"dtype": _dtypes.name_of(argument)}
        if argument is Ellipsis:
            return {"ellipsis": True}
        if is_sliceable(argument):
            return self._value(copied(argument, self._session))
        raise UnsupportedError(f"outcore cannot take a {type(argument).__name__} as an argument")

    def _value(self, value: Value) -> dict[str, Any]:
        self._held.append(value)
        if value.session:
            return {"value": value.number}
        assert value.elements is not None
        return {"array": base64.b64encode(_npy.raw(value.elements)).decode(), "dtype": value.dtype, "shape": value.shape}


@cache
def _named_tuple(names: tuple[str, ...]) -> Any:
    return namedtuple("Result", names)


def decode(result: Any, tensor: Callable[[dict[str, Any]], Any]) -> Any:
    match result:
        case {"value": _}:
            return tensor(result)
        case list():
            return [decode(item, tensor) for item in result]
        case {"tuple": items, "names": names}:
            return _named_tuple(tuple(names))(*decode(items, tensor))
        case {"tuple": items}:
            return tuple(decode(items, tensor))
        case {"float": text}:
            return float(text)
        case {"complex": [real, imaginary]}:
            return complex(float(real), float(imaginary))
        case {"dtype": name}:
            return _dtypes.named(name)
    return result
