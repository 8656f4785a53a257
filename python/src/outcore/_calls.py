"""Applying one of the service's functions, which adds nodes to the graph and computes nothing."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from outcore import _arguments, _dtypes, _jobs
from outcore._errors import UnsupportedError
from outcore._session import Session, Value


class _Omitted:
    def __repr__(self) -> str:
        return "..."


OMITTED: Any = _Omitted()
"""The default of every optional parameter. The service knows the real ones."""

DEVICE = "cpu"

# The arguments of NumPy's that change nothing here: at these values, or at any.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "out": (None,),
    "where": (True,),
    "like": (None,),
    "dtype": (None,),
    "order": (None, "C", "K"),
    "casting": ("same_kind", "unsafe"),
    "weights": (None,),
}
_IGNORED = frozenset({"copy", "subok", "overwrite_input", "writeable", "automatic_rechunk"})


def check_device(device: Any) -> None:
    if device not in (None, DEVICE):
        raise ValueError(f"arrays have only the device {DEVICE!r}, not {device!r}; configure(device=...) says where jobs run")


def meaningful(function: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """Returns the keyword arguments that the service has to see."""
    kept = {}
    for name, argument in keywords.items():
        if argument is OMITTED or argument is np._NoValue or name in _IGNORED:
            continue
        if name == "device":
            check_device(argument)
        elif not (isinstance(argument, str | bool | None) and argument in _NEUTRAL.get(name, ()) and not function.startswith("ndimage.")):
            kept[name] = _dtypes.name_of(argument) if name == "dtype" else argument
    return kept


def plain_key(key: Any) -> tuple[Any, ...]:
    """Returns an index as a tuple, with Python's integers in the place of NumPy's."""
    return tuple(operator.index(item) if isinstance(item, np.integer) else item for item in (key if isinstance(key, tuple) else (key,)))


def send(
    session: Session, function: str, arguments: Sequence[Any], keywords: dict[str, Any], method: bool, wrap: Callable[[Value], Any]
) -> Any:
    """Returns a function's result, with each tensor wrapped. Where a shape depends on the data, a job finds it first."""
    encode = _arguments.Encoder(session)
    try:
        request = {"function": function, "method": method, "arguments": [encode(argument) for argument in arguments]}
        request["keywords"] = {name: encode(argument) for name, argument in keywords.items()}
    except UnsupportedError as error:
        raise UnsupportedError(f"{function}: {error}") from None
    try:
        answer = session.ask("/calls", request)
    except MemoryError:  # what has gone lately may make room
        session.release()
        answer = session.ask("/calls", request)
    facts: list[Value] = []  # the service remembers what it has learnt only while they are held
    while needs := [session.value(tensor) for tensor in answer.get("needs", ())]:
        facts += needs
        found = zip(needs, _jobs.compute(session, needs), strict=True)
        answer = session.ask(
            "/calls", request | {"learnt": [{"value": fact.number, "bits": str(n.view(np.int64).item())} for fact, n in found]}
        )
    return _arguments.decode(answer.get("result"), lambda tensor: wrap(session.value(tensor)))
