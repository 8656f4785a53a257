"""What NumPy's functions and ufuncs do when they meet an outcore array."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from outcore._arguments import Holder, is_sliceable
from outcore._errors import UnsupportedError
from outcore._names import FUNCTIONS

type Call = Callable[..., Any]

PRIORITY = 20  # above NumPy's and Dask's, and below those of xarray and pandas, which wrap arrays

_PREFIXES = {"numpy": "", "numpy.lib.stride_tricks": "", "numpy.fft": "fft.", "numpy.linalg": "linalg."}
_REDUCE = {"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max", "fmin": "nanmin", "fmax": "nanmax"}
_METHODS = {"reduce": _REDUCE | {"logical_and": "all", "logical_or": "any"}, "accumulate": {"add": "cumsum", "multiply": "cumprod"}}
# These are written in Python, and have the same names in the package.
_IN_PYTHON = {"array_equal", "can_cast", "copyto", "iscomplexobj", "isrealobj", "ndim", "result_type", "shape", "size"}


def is_operand(other: Any) -> bool:
    """Says whether an operator is ours to apply, and not the other operand's."""
    if isinstance(other, Holder | int | float | complex | list | tuple | range | np.generic):
        return True
    return is_sliceable(other) and getattr(other, "__array_priority__", 0) < PRIORITY


def _lacking(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"outcore has no {name}; apply it block by block with outcore.map_blocks, or to the NumPy array that compute() returns"
    )


def apply_function(call: Call, function: Any, types: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if any(getattr(kind, "__array_priority__", 0) > PRIORITY for kind in types if not issubclass(kind, np.ndarray | np.generic)):
        return NotImplemented
    prefix = _PREFIXES.get(function.__module__)
    if prefix == "" and function.__name__ in _IN_PYTHON:
        return getattr(sys.modules["outcore"], function.__name__)(*arguments, **keywords)
    if prefix is None or prefix + function.__name__ not in FUNCTIONS:
        raise _lacking(f"{function.__module__}.{function.__name__}")
    return call(prefix + function.__name__, *arguments, **keywords)


def apply_ufunc(call: Call, ufunc: np.ufunc, method: str, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if not all(map(is_operand, (*operands, *keywords.get("out", ())))):
        return NotImplemented
    name = ufunc.__name__
    if getattr(np, name, None) is not ufunc:
        raise _lacking(f"ufunc {name}")
    if name == "divmod" and method == "__call__" and not keywords:
        return call("floor_divide", *operands), call("remainder", *operands)
    if name in FUNCTIONS and "out" in keywords:
        (keywords["out"],) = keywords["out"]
    if name in FUNCTIONS and method == "__call__":
        return call(name, *operands, **keywords)
    if name in FUNCTIONS and method == "outer":
        first, second = operands
        return call(name, call("reshape", first, np.shape(first) + (1,) * np.ndim(second)), second, **keywords)
    if name in _METHODS.get(method, ()):
        return call(_METHODS[method][name], *operands, **{"axis": 0, **keywords})
    raise _lacking(f"numpy.{name}" if method == "__call__" else f"numpy.{name}.{method}")


def assign(into: Any, result: Any) -> Any:
    """Puts a result in the array that was given as `out`."""
    if not np.can_cast(result.dtype, into.dtype, "same_kind"):
        raise TypeError(f"cannot cast the result from {result.dtype} to the {into.dtype} of out")
    into[...] = result
    return into
