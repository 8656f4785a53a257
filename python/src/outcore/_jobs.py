"""Computing the values of a session."""

import json
import os
import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from outcore import _npy, _progress, _settings
from outcore._chunks import Region, Shape
from outcore._errors import JobError, ServiceError
from outcore._http import encoded, events, tensor_path
from outcore._session import Session, Value


class Output(NamedTuple):
    value: Value
    place: str
    chunk: Shape | None = None
    options: dict[str, Any] | None = None  # its other fields in the request


def _request(outputs: Sequence[Output]) -> dict[str, Any]:
    listed = [{"value": o.value.number, "place": o.place, "chunk": o.chunk, **(o.options or {})} for o in outputs]
    return {"outputs": listed, **_settings.job_options()}


def _warn(messages: Iterable[str] | None) -> None:
    for message in messages or ():
        warnings.warn(message, skip_file_prefixes=(os.path.dirname(__file__),), stacklevel=2)


def run(session: Session, outputs: Sequence[Output], quiet: bool = False) -> None:
    """Runs one job to its end. Any exception meanwhile, such as that of Ctrl-C, cancels it."""
    session.keep_promises([o.value for o in outputs])
    with ThreadPoolExecutor(1) as thread:  # Ctrl-C does not reach it, so the job's ID is never lost
        submitted = thread.submit(session.ask, "/jobs", _request(outputs))
        try:
            _warn(submitted.result().get("warnings"))
            status = _follow(session, submitted.result()["job"], quiet)
        except BaseException:
            if not submitted.exception():
                with suppress(JobError, ServiceError):  # it has ended by itself
                    session.client.ask("POST", f"/jobs/{submitted.result()['job']}/cancel")
            raise
    if status["state"] != "done":
        raise JobError(status.get("error") or f"job {submitted.result()['job']} was {status['state']}")


def _follow(session: Session, job: str, quiet: bool) -> dict[str, Any]:
    status: dict[str, Any] = {"state": "running"}
    with _progress.reporting(quiet) as report, session.client.open("GET", f"/jobs/{job}/events") as response:
        for name, document in events(response):
            if name == "progress":
                report(document)
            elif name == "status":
                status = document
    if status["state"] in ("running", "committing"):
        raise ServiceError(f"the service went away while it ran job {job}")
    return status


def explain(session: Session, outputs: Sequence[Output], verbose: bool = False) -> dict[str, Any]:
    explanation: dict[str, Any] = session.ask("/explain", _request(outputs) | {"verbose": verbose})
    return explanation


def evaluate(session: Session, values: Sequence[Value], effort: Literal["instant", "brief"]) -> list[NDArray[Any]] | None:
    """Returns the elements of some values if they need no job, or with less effort still, if they read no input."""
    request = {"values": [value.number for value in values], "effort": effort, **_settings.job_options()}
    with session.client.open("POST", session.path + "/evaluate", encoded(request)) as response:
        _warn(json.loads(response.getheader("Outcore-Warnings", "null")))
        elements = None if response.status == 204 else [_npy.receive(response, value.dtype, value.shape) for value in values]
        response.read()
    return elements


def download(session: Session, place: str, dtype: str, region: Region) -> NDArray[Any]:
    query = "?slice=" + ",".join(f"{s.start}:{s.stop}" for s in region) if region else ""
    with session.client.open("GET", tensor_path(place) + query) as response:
        elements = _npy.receive(response, dtype, tuple(s.stop - s.start for s in region))
        response.read()
    return elements


def compute(session: Session, values: Sequence[Value], quiet: bool = False) -> list[NDArray[Any]]:
    """Returns the elements of some values, from one job at most."""
    session.keep_promises(values)
    if elements := evaluate(session, values, "brief"):
        return elements
    places = [value.stored or session.temporary() for value in values]
    outputs = [Output(value, place) for value, place in zip(values, places, strict=True) if not value.stored]
    try:
        if outputs:
            run(session, outputs, quiet)
        return [download(session, place, v.dtype, tuple(slice(0, n) for n in v.shape)) for v, place in zip(values, places, strict=True)]
    finally:
        for output in outputs:
            session.discard(output.place)


def persist(session: Session, values: Sequence[Value], chunks: Sequence[Shape | None]) -> list[Value]:
    """Returns each value as a temporary tensor, from one job at most."""
    kept = [value if value.stored else session.adopt(session.temporary(), value.dtype, value.shape) for value in values]
    outputs = [Output(value, str(to.stored), chunk) for value, to, chunk in zip(values, kept, chunks, strict=True) if to is not value]
    session.keep_promises(values)
    if outputs:
        run(session, outputs)
    return kept
