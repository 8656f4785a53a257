"""The part of the namespace that needs no graph: what NumPy and the array API say of types, devices and shapes."""

from typing import Any

import numpy as np

from outcore import _calls
from outcore._array import Array, call

MAX_DIMENSIONS = 32


def _type_of(thing: Any) -> Any:
    return thing.dtype if isinstance(thing, Array) else thing


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """Returns the dtype that NumPy's promotion gives."""
    return np.result_type(*map(_type_of, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> bool:
    """Says whether an array or a dtype can be cast to a dtype by some rule."""
    return np.can_cast(_type_of(from_), to, casting)


def finfo(type: Any, /) -> np.finfo[Any]:
    """Returns the limits of a floating-point dtype, or of an array's."""
    return np.finfo(_type_of(type))


def iinfo(type: Any, /) -> np.iinfo[Any]:
    """Returns the limits of an integer dtype, or of an array's."""
    return np.iinfo(_type_of(type))


def _stand_in(x: Any) -> Any:
    """Returns a NumPy array of the same shape and dtype that takes no memory."""
    return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, Array) else x


def shape(a: Any) -> tuple[int, ...]:
    """Returns the length of each axis."""
    return np.shape(_stand_in(a))


def ndim(a: Any) -> int:
    """Returns the number of axes."""
    return np.ndim(_stand_in(a))


def size(a: Any, axis: int | None = None) -> int:
    """Returns the number of elements, in all or along an axis."""
    return np.size(_stand_in(a), axis)


def iscomplexobj(x: Any) -> bool:
    """Says whether the dtype is complex."""
    return np.iscomplexobj(_stand_in(x))


def isrealobj(x: Any) -> bool:
    """Says whether the dtype is not complex."""
    return not iscomplexobj(x)


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Computes whether two arrays have the same shape and elements."""
    if shape(a1) != shape(a2):
        return False
    same = call("equal", a1, a2)
    return bool((same | call("isnan", a1) & call("isnan", a2) if equal_nan else same).all())


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    """Assigns to the elements of an array, or to those where a mask is true."""
    if not can_cast(
        result_type(src, dst) if isinstance(src, int | float | complex) else np.asarray(_stand_in(src)).dtype, dst.dtype, casting
    ):
        raise TypeError(f"cannot cast the source to {dst.dtype} by the rule {casting!r}")
    dst[...] = src if where is True else call("where", where, call("astype", src, dst.dtype), dst)


class Info:
    """What the array API's inspection functions say of outcore."""

    def capabilities(self) -> dict[str, Any]:
        """Returns which optional parts of the standard there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_DIMENSIONS}

    def default_device(self) -> str:
        """Returns the one device."""
        return _calls.DEVICE

    def devices(self) -> tuple[str, ...]:
        """Returns the one device."""
        return (_calls.DEVICE,)

    def default_dtypes(self, *, device: Any = None) -> Any:
        """Returns NumPy's default dtypes."""
        return np.__array_namespace_info__().default_dtypes(device=device)

    def dtypes(self, *, device: Any = None, kind: Any = None) -> Any:
        """Returns the standard's dtypes, or those of some kind."""
        return np.__array_namespace_info__().dtypes(device=device, kind=kind)


def __array_namespace_info__() -> Info:
    """Returns the array API's inspection functions."""
    return Info()
