"""A session is a logical graph that the service holds for this process, and a value is a tensor in it."""

from __future__ import annotations

import math
import os
import threading
import time
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from http.client import HTTPException
from typing import Any

from numpy.typing import NDArray

from outcore import _dtypes, _npy, _settings
from outcore._child import Child
from outcore._chunks import Shape
from outcore._errors import JobError, ServiceError
from outcore._http import Client, events, is_readable, tensor_path

_SECONDS_BETWEEN_RELEASES = 0.25
_MOST_RELEASED = 50_000  # in one request


class Value:
    """A tensor that never changes: one in a session's graph, or a small one that is sent with each call that uses it."""

    __slots__ = ("_owner", "dtype", "elements", "number", "session", "shape", "stored")

    def __init__(self, dtype: str, shape: Shape, session: Session | None = None, number: int = 0) -> None:
        self.dtype, self.shape, self.session, self.number = dtype, shape, session, number
        self.elements: NDArray[Any] | None = None  # if they are known here
        self.stored: str | None = None  # the temporary tensor that it is, if any
        self._owner = session.releases() if session else None

    @staticmethod
    def holding(elements: NDArray[Any]) -> Value:
        """Returns a value that takes over a contiguous array."""
        value = Value(_dtypes.name_of(elements.dtype), elements.shape)
        value.elements = elements
        return value

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * _dtypes.itemsize(self.dtype)

    def __del__(self) -> None:
        if self._owner is not None:  # this may interrupt any code, so it takes no lock
            self._owner.append(self.number)


class Session:
    """It ends, with its temporary tensors and any child, when nothing refers to it or the process ends."""

    def __init__(self, target: _settings.Target) -> None:
        self.target = target
        with ExitStack() as resources:
            self.child = None if target.server else Child(target.flags)
            if self.child:
                resources.callback(self.child.stop)
                self.client = Client(self.child.url, self.child.token)
            else:
                self.client = Client(str(target.server), target.token)
            resources.callback(self.client.close)
            self._lease = resources.enter_context(self.client.open("POST", "/sessions"))
            _, lease = next(events(self._lease))
            self._creator = os.getpid()
            weakref.finalize(self, _end, self._creator, resources.pop_all())
        self.is_open = True
        self.path, self._prefix = f"/sessions/{lease['lease']}", lease["prefix"]
        self._promises: dict[str, _Promise] = {}
        self._released: deque[int] = deque()
        self._releasing = threading.Lock()
        self._pid = 0

    def ask(self, route: str, document: Any) -> Any:
        return self.client.ask("POST", self.path + route, document)

    def value(self, tensor: dict[str, Any]) -> Value:
        """Takes charge of a tensor that the service has answered with."""
        return Value(tensor["dtype"], tuple(tensor["shape"]), self, tensor["value"])

    def releases(self) -> deque[int]:
        """Returns the queue of numbers to release. A forked process gets its own, and so releases nothing of its parent's."""
        if self._pid != os.getpid():
            self._pid, self._released, self._releasing = os.getpid(), deque(), threading.Lock()
            threading.Thread(target=_tend, args=(weakref.ref(self),), name="outcore", daemon=True).start()
        return self._released

    def tend(self) -> None:
        """Looks after the connection that keeps the session open, and releases the values that have gone."""
        if os.getpid() == self._creator and is_readable(self._lease.fileno(), 0) and not self._lease.read1():
            self.is_open = False
        self.release()

    def release(self) -> None:
        """Tells the service of the values that have gone, so that it frees what no other is computed from."""
        with self._releasing:
            while numbers := [self._released.popleft() for _ in range(min(len(self._released), _MOST_RELEASED))]:
                for source in self.ask("/release", {"values": numbers})["sources"]:
                    self._promises.pop(source, None)

    def temporary(self) -> str:
        """Returns a new place for a tensor that ends with the session."""
        return f"@{self._prefix}{uuid.uuid4().hex[:16]}"

    def adopt(self, place: str, dtype: str, shape: Shape) -> Value:
        """Returns the value of a temporary tensor, which is deleted once no value is computed from it."""
        value = self.value(self.ask("/inputs", {"source": place, "dtype": dtype, "shape": shape})["result"])
        value.stored = place
        return value

    def put(self, place: str, dtype: str, shape: Shape, parts: Iterable[Any]) -> None:
        """Stores a tensor whose bytes come in parts, in C order."""
        body, length = _npy.stream(dtype, shape, parts)
        with self.client.open(
            "PUT", tensor_path(place), body, {"Content-Type": _npy.CONTENT_TYPE, "Content-Length": str(length)}
        ) as answer:
            answer.read()

    def upload(self, array: Any, dtype: str) -> Value:
        """Returns a copy of anything that has a shape and can be sliced."""
        shape = tuple(map(int, array.shape))
        value = self.adopt(place := self.temporary(), dtype, shape)
        self.put(place, dtype, shape, _npy.slabs(array, dtype))
        return value

    def promise(self, tensors: Sequence[tuple[str, Shape]], produce: Callable[[list[str]], None]) -> list[Value]:
        """Returns tensors of some dtypes and shapes, which `produce` puts in their places when one is first needed."""
        places = [self.temporary() for _ in tensors]
        values = [self.adopt(place, *tensor) for place, tensor in zip(places, tensors, strict=True)]
        self._promises.update(dict.fromkeys(places, _Promise(produce, places)))
        return values

    def keep_promises(self, values: Sequence[Value]) -> None:
        """Produces the promised tensors that some values are computed from."""
        if not self._promises:
            return
        for source in self.ask("/sources", {"values": [value.number for value in values]})["sources"]:
            if promise := self._promises.get(source):
                with promise.lock:
                    if source in self._promises:
                        self._keep(promise)

    def _keep(self, promise: _Promise) -> None:
        promise.produce(promise.places)
        for place in promise.places:
            if not self._promises.pop(place, None):  # its value has gone meanwhile
                self.discard(place)

    def discard(self, place: str) -> None:
        with suppress(FileNotFoundError, ServiceError):
            self.client.ask("DELETE", tensor_path(place))


class _Promise:
    def __init__(self, produce: Callable[[list[str]], None], places: list[str]) -> None:
        self.produce, self.places, self.lock = produce, places, threading.Lock()


def _tend(reference: weakref.ref[Session]) -> None:
    while (session := reference()) and session.is_open:
        try:
            session.tend()
        except (OSError, HTTPException, AttributeError):  # the last is what a response raises once the process's end has closed it
            session.is_open = False
        except JobError:  # a temporary tensor that could not be deleted goes when the session does
            pass
        del session
        time.sleep(_SECONDS_BETWEEN_RELEASES)


def _end(creator: int, resources: ExitStack) -> None:
    if os.getpid() == creator:
        resources.close()


_current: Session | None = None
_starting = threading.Lock()


def current() -> Session:
    """Returns the session of new arrays, and starts one if there is none for the present settings."""
    global _current
    with _starting:
        if _current is None or _current.target != _settings.target or not _current.is_open:
            _current = Session(_settings.target)
        return _current


def session_of(values: Iterable[Value]) -> Session:
    """Returns the one session that some values are in."""
    sessions = {value.session for value in values if value.session}
    if len(sessions) > 1:
        raise ValueError("these arrays belong to different services, as one was made before configure() and one after; open it again")
    return sessions.pop() if sessions else current()
