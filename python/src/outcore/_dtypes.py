"""Element types. The service knows them by name, and NumPy has all of them but bfloat16."""

from functools import cache
from typing import Any

import numpy as np

from outcore._errors import UnsupportedError

NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex64 complex128".split()


@cache
def named(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise ImportError('NumPy has no bfloat16: install ml_dtypes, or convert the array with astype("float32")') from error
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def name_of(dtype: Any) -> str:
    """Returns the name of anything that NumPy takes for a dtype."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return dtype
    name: str = np.dtype(dtype).name
    if name not in NAMES:
        raise UnsupportedError(f"outcore has only booleans and numbers, and no arrays of {np.dtype(dtype)}")
    return name


def itemsize(name: str) -> int:
    return 2 if name == "bfloat16" else named(name).itemsize
