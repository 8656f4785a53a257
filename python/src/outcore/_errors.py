"""The package's exceptions, and which one an answer of the service stands for."""

from typing import Any

import numpy as np


class UnsupportedError(NotImplementedError, TypeError):
    """outcore lacks a function, or cannot apply it to these arguments.

    It is a TypeError too, which is what NumPy raises for a function that an array type does not have.
    """


class JobError(RuntimeError):
    """A computation was refused, or failed."""


class ServiceError(ConnectionError):
    """The service could not be started or reached, or has lost this process's arrays."""


_NAMED: dict[str, type[Exception]] = {
    "AxisError": np.exceptions.AxisError,
    "FileNotFoundError": FileNotFoundError,
    "IndexError": IndexError,
    "LinAlgError": np.linalg.LinAlgError,
    "MemoryError": MemoryError,
    "NotImplementedError": UnsupportedError,
    "OverflowError": OverflowError,
    "TypeError": TypeError,
    "ValueError": ValueError,
    "ZeroDivisionError": ZeroDivisionError,
}
_BY_CODE: dict[str, type[Exception]] = {
    "unauthorized": PermissionError,
    "forbidden": PermissionError,
    "not_found": FileNotFoundError,
    "conflict": ServiceError,
    "unavailable": ServiceError,
}


def exception_for(problem: dict[str, Any]) -> Exception:
    """Returns the exception for an error in the HTTP API's form."""
    kind = _NAMED.get(problem.get("exception", "")) or _BY_CODE.get(problem.get("code", ""), JobError)
    return kind(problem["error"])
