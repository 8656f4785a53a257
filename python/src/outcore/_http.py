"""Requests to the HTTP API, over connections that are kept open."""

import json
import os
import select
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlsplit

from outcore._errors import ServiceError, exception_for

_SECONDS_TO_CONNECT = 30
_JSON = {"Content-Type": "application/json"}


class Client:
    """A service's address and token. Any thread may use it, and so may a forked process."""

    def __init__(self, url: str, token: str | None) -> None:
        parts = urlsplit(url)
        self.url = url
        self._kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._host, self._root = parts.netloc, parts.path.rstrip("/") + "/api/v1"
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._idle: list[HTTPConnection] = []
        self._pid = os.getpid()

    def _connection(self) -> HTTPConnection:
        if self._pid != os.getpid():  # the open ones are the parent's
            self._idle, self._pid = [], os.getpid()
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            if connection.sock and not is_readable(connection.sock.fileno(), 0):
                return connection
            connection.close()  # as the server has
        connection = self._kind(self._host, timeout=_SECONDS_TO_CONNECT)
        connection.connect()
        connection.sock.settimeout(None)
        return connection

    @contextmanager
    def open(
        self, method: str, path: str, body: bytes | Iterable[Any] | None = None, headers: Mapping[str, str] = _JSON
    ) -> Iterator[HTTPResponse]:
        """Gives an answer that is no error. Leaving it before its end hangs up, which stops the work behind it."""
        connection = None
        try:
            connection = self._connection()
            try:
                with _in_one_packet(connection.sock):
                    connection.request(method, self._root + path, body, {**self._headers, **headers})
            except (BrokenPipeError, ConnectionResetError):
                pass  # a server that refuses a body does not read it, and its answer says why
            response = connection.getresponse()
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, HTTPException | ConnectionError) or connection is None and isinstance(error, OSError):
                raise ServiceError(f"the service at {self.url} does not answer: {error}") from error
            raise
        try:
            if response.status >= 400:
                raise self._failure(response)
            yield response
        finally:
            if response.isclosed():
                self._idle.append(connection)
            else:
                response.close()
                connection.close()

    def _failure(self, response: HTTPResponse) -> Exception:
        try:
            return exception_for(json.loads(response.read()))
        except (ValueError, KeyError):
            return ServiceError(f"{self.url} answers {response.status} {response.reason}, and not as outcore does")

    def ask(self, method: str, path: str, document: Any = None) -> Any:
        """Sends a JSON document, if there is one, and returns the one that answers it."""
        with self.open(method, path, None if document is None else encoded(document)) as response:
            return json.loads(response.read())

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


@contextmanager
def _in_one_packet(connection: socket.socket) -> Iterator[None]:
    """Holds back short writes. http.client sends a request's headers and body apart, which would wake the service twice."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, True)
    yield
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, False)


def encoded(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


def tensor_path(source: str) -> str:
    return "/tensors/" + quote(source, safe="")


def is_readable(descriptor: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(1000 * seconds))


def events(response: HTTPResponse) -> Iterator[tuple[str, Any]]:
    """Yields the name and the JSON document of each server-sent event."""
    name = ""
    for line in response:
        field, _, text = line.decode().partition(":")
        if field == "event":
            name = text.strip()
        elif field == "data":
            yield name, json.loads(text)
