"""The lazy array."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from outcore import _calls, _chunks, _dtypes, _groups, _html, _jobs, _protocols, _settings
from outcore._arguments import INLINE_BYTES, Holder, holders_in
from outcore._chunks import Shape
from outcore._errors import JobError
from outcore._methods import Methods
from outcore._session import Session, Value, session_of

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def call(function: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Applies one of the service's functions."""
    return _apply(function, arguments, keywords)


def _apply(function: str, arguments: Sequence[Any], keywords: dict[str, Any], method: bool = False) -> Any:
    keywords = _calls.meaningful(function, keywords)
    if (into := keywords.pop("out", None)) is not None:
        return _protocols.assign(into, _apply(function, arguments, keywords, method))
    if function in ("concat", "concatenate", "stack") and len(arguments) == 1 and keywords.keys() <= {"axis"}:
        parts, axis = arguments[0], keywords.get("axis", 0)
        if isinstance(parts, list | tuple) and isinstance(axis, int):
            if (groups := _groups.joined(parts, axis, function == "stack", Array, call)) is not None:
                return groups
    operands: list[Array] = list(holders_in((*arguments, *keywords.values())))
    origins = [x._origin for x in operands if x._origin]
    origin = max(origins, key=lambda pair: math.prod(pair[0]), default=None)
    result = _calls.send(session_of(x._value for x in operands), function, arguments, keywords, method, lambda value: Array(value, origin))
    if isinstance(result, Array) and arguments and isinstance(arguments[0], Array) and arguments[0]._recipe:
        result._recipe = _groups.of_call(function, arguments, keywords, result.shape)
    return result


def _binary(symbol: str, reflected: bool = False) -> Callable[[Array, Any], Array]:
    def operate(self: Array, other: Any) -> Any:
        if not _protocols.is_operand(other):
            return NotImplemented
        return call(symbol, other, self) if reflected else call(symbol, self, other)

    return operate


def _in_place(symbol: str) -> Callable[[Array, Any], Array]:
    def operate(self: Array, other: Any) -> Any:
        return self._become(call(symbol + "=", self, other)) if _protocols.is_operand(other) else NotImplemented

    return operate


def _arithmetic(symbol: str) -> tuple[Callable[[Array, Any], Array], ...]:
    return _binary(symbol), _binary(symbol, reflected=True), _in_place(symbol)


class Array(Holder, Methods):
    """A lazy array of any size, with NumPy's methods and operators.

    Its shape and dtype are always known. Its elements are computed by `compute`, `save` or `persist`, or when it is
    converted to a number or a NumPy array. Make one with `open`, `asarray` or a function such as `arange`.

    Assignment changes this array alone: slices are copies, not views, and no source is ever written.
    """

    __slots__ = ("_origin", "_peeked", "_recipe")
    __array_priority__ = _protocols.PRIORITY
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, value: Value, origin: tuple[Shape, Shape] | None = None) -> None:
        self._value = value
        self._origin = origin  # the shape and the chunk of the largest chunked array that it is computed from
        self._recipe: _groups.Recipe = None
        self._peeked = False

    def _become(self, other: Array) -> Self:
        self._value, self._origin, self._recipe, self._peeked = other._value, other._origin, other._recipe, other._peeked
        return self

    def _method(self, function: str, /, *arguments: Any, **keywords: Any) -> Any:
        return _apply(function, (self, *arguments), keywords, method=True)

    def _in_graph(self, session: Session) -> Value:
        """Returns its value as a node of a session's graph, which a small array from this process is not yet."""
        if self._value.session:
            return self._value
        value: Value = _calls.send(session, "asarray", [self], {}, False, lambda value: value)
        return value

    # What is known without computing

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._value.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return _dtypes.named(self._value.dtype)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes in an element."""
        return _dtypes.itemsize(self._value.dtype)

    @property
    def nbytes(self) -> int:
        """The bytes that all the elements would take."""
        return self._value.nbytes

    @property
    def device(self) -> str:
        """Always "cpu": `configure` says where jobs run."""
        return _calls.DEVICE

    @property
    def chunksize(self) -> tuple[int, ...]:
        """The chunk in which it is written to Zarr by default. That has no bearing on how it is computed."""
        return _chunks.chunk_for(self.shape, self.itemsize, self._origin)

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The lengths of the chunks of `chunksize` along each axis, as in Dask."""
        return _chunks.listed(self.shape, self.chunksize)

    def rechunk(self, chunks: Any) -> Array:
        """Returns the same array with another `chunksize`, given in one of Dask's forms. It costs nothing."""
        return Array(self._value, (self.shape, _chunks.parse(chunks, self.shape, self.itemsize, self.chunksize)))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"outcore.Array(shape={self.shape}, dtype={self._value.dtype}, {_html.size_text(self.nbytes)})"

    def _repr_html_(self) -> str:
        return _html.view(self.shape, self._value.dtype, self.nbytes, self.chunksize)

    # Other arrays

    @property
    def T(self) -> Array:
        """The array with its axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Array:
        """The array with its last two axes swapped."""
        return self._unary("matrix_transpose")

    @property
    def real(self) -> Array:
        """The real parts."""
        return self._unary("real")

    @property
    def imag(self) -> Array:
        """The imaginary parts."""
        return self._unary("imag")

    def _unary(self, function: str) -> Array:
        result: Array = call(function, self)
        return result

    def __getitem__(self, key: Any) -> Array:
        key = _calls.plain_key(key)
        if all(map(_groups.is_whole, key)) and len(key) - (ellipses := key.count(Ellipsis)) <= self.ndim and ellipses < 2:
            return self.__copy__()
        if all(type(item) is int for item in key) and (elements := self._peek()) is not None:
            return Array(Value.holding(np.array(elements[key])))
        result: Array = call("getitem", self, key)
        result._recipe = _groups.of_index(self._value, self._recipe, key)
        return result

    def _peek(self) -> NDArray[Any] | None:
        """Returns its elements if they are few and take no work to speak of, so that a loop over them needs no requests."""
        value = self._value
        if value.session and value.elements is None and not self._peeked and value.nbytes <= INLINE_BYTES and value.dtype != "bfloat16":
            self._peeked = True
            try:
                if evaluated := _jobs.evaluate(value.session, [value], "instant"):
                    (value.elements,) = evaluated
            except JobError:  # it is raised again if the element that is asked for has a part in it
                pass
        return value.elements

    def __setitem__(self, key: Any, value: Any) -> None:
        self._become(call("setitem", self, _calls.plain_key(key), value))

    def __iter__(self) -> Iterator[Array]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, item: Any) -> bool:
        return bool((self == item).any())

    def fill(self, value: Any) -> None:
        """Sets every element."""
        self[...] = value

    def sort(self, axis: int = -1, **keywords: Any) -> None:
        """Sorts this array along an axis."""
        self._become(call("sort", self, axis=operator.index(axis), **keywords))

    __add__, __radd__, __iadd__ = _arithmetic("+")
    __sub__, __rsub__, __isub__ = _arithmetic("-")
    __mul__, __rmul__, __imul__ = _arithmetic("*")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic("/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic("//")
    __mod__, __rmod__, __imod__ = _arithmetic("%")
    __pow__, __rpow__, __ipow__ = _arithmetic("**")
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic("@")
    __and__, __rand__, __iand__ = _arithmetic("&")
    __or__, __ror__, __ior__ = _arithmetic("|")
    __xor__, __rxor__, __ixor__ = _arithmetic("^")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic("<<")
    __rshift__, __rrshift__, __irshift__ = _arithmetic(">>")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]

    def __divmod__(self, other: Any) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Array, Array]:
        return other // self, other % self

    def __neg__(self) -> Array:
        return self._unary("negative")

    def __pos__(self) -> Array:
        return self._unary("positive")

    def __abs__(self) -> Array:
        return self._unary("abs")

    def __invert__(self) -> Array:
        return self._unary("invert")

    def __copy__(self) -> Array:
        return Array(self._value)._become(self)

    def __deepcopy__(self, memo: Any) -> Array:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError("an outcore array cannot be pickled, as it lives in this process's service; save it, or compute it")

    # Computing

    def compute(self) -> NDArray[Any]:
        """Returns the elements as a NumPy array, whatever their size."""
        return compute([self])[0]

    def persist(self) -> Array:
        """Computes the elements, and returns an array that reads them from the store until nothing refers to it."""
        return persist([self])[0]

    def item(self, *index: Any) -> Any:
        """Computes one element, as a Python number."""
        if len(index) == 1 and not isinstance(index[0], tuple):
            return self.ravel()[index].item()
        if index:
            return self[index[0] if len(index) == 1 else index].item()
        if self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        return self.compute().item()

    def tolist(self) -> Any:
        """Computes the elements, as nested lists."""
        return np.asarray(self).tolist()

    def _scalar(self) -> Any:
        if self.shape:
            raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
        return self.compute()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of an array of {self.size} elements is ambiguous; use any() or all()")
        return bool(self.compute())

    def __int__(self) -> int:
        return int(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return int(self._scalar())

    def __format__(self, specification: str) -> str:
        return format(self._scalar(), specification) if specification else repr(self)

    # NumPy's protocols, and the array API's

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a lazy array has no elements to share, so copy=False is not possible")
        if self.nbytes > _settings.load_limit():
            raise MemoryError(
                f"something tried to load all of {self!r} into memory, which is above configure(load_limit=...); if that is meant, "
                "call compute(), and for a function that outcore lacks, use map_blocks"
            )
        return np.asarray(self.compute(), dtype)

    def __array_function__(self, function: Any, types: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return _protocols.apply_function(call, function, types, arguments, keywords)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        return _protocols.apply_ufunc(call, ufunc, method, operands, keywords)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise ValueError(f"version {api_version!r} of the array API is not one of {', '.join(API_VERSIONS)}")
        return sys.modules["outcore"]

    def to_device(self, device: Any, /, *, stream: Any = None) -> Array:
        """Returns the array, as there is only one device."""
        _calls.check_device(device)
        return self

    def __dlpack__(self, /, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self).__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return np.empty(0).__dlpack_device__()


def in_graph(arrays: Sequence[Array]) -> tuple[Session, list[Value]]:
    """Returns the session of some arrays, and their values in its graph."""
    session = session_of(x._value for x in arrays)
    return session, [x._in_graph(session) for x in arrays]


def compute(arrays: Sequence[Array], quiet: bool = False) -> list[NDArray[Any]]:
    values = [x._value for x in arrays]
    unknown = [value for value in values if value.elements is None]
    computed = iter(_jobs.compute(session_of(unknown), unknown, quiet) if unknown else ())
    return [next(computed) if value.elements is None else value.elements.copy() for value in values]


def persist(arrays: Sequence[Array], chunks: Sequence[Shape] | None = None) -> list[Array]:
    session, values = in_graph(arrays)
    chunks = chunks or [x.chunksize for x in arrays]
    return [Array(value, (value.shape, chunk)) for value, chunk in zip(_jobs.persist(session, values, chunks), chunks, strict=True)]
