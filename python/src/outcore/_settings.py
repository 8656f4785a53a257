"""What `configure` sets."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

type Path = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The arguments of `configure`."""

    memory: str | int | None
    threads: int | None
    store: Path | None
    scratch: Path | None
    server: str | None
    token: str | None
    device: Literal["auto", "cpu", "gpu"] | None
    matmul: Literal["float32", "float64"] | None
    progress: bool | Callable[[dict[str, Any]], None] | None
    load_limit: int | None


@dataclass(frozen=True)
class Target:
    """Which service to use: a server, or else a child that is started with some flags."""

    server: str | None
    token: str | None = field(repr=False)
    flags: tuple[str, ...]


_CHILD_FLAGS = ("memory", "threads", "store", "scratch", "device")
DEFAULT_LOAD_LIMIT = 1 << 30

options: Options = {}
target = Target(None, None, ())


def configure(**changes: Unpack[Options]) -> None:
    """Changes some settings and keeps the others. None restores a default.

    A change of service holds for the arrays that are made from then on. Earlier ones keep theirs, and the two do not mix.

    Args:
        memory: The budget of the embedded service, such as "512MiB". It and the next three default as in `submit`.
        threads: How many tasks the embedded service runs at once.
        store: The folder of stored tensors, uploads and persisted arrays.
        scratch: The folder for spills, if not in the store.
        server: The URL of a worker or of `submit serve`, to use in the place of the embedded service.
        token: That server's token, if it is not in OUTCORE_TOKEN.
        device: "auto", "cpu" or "gpu".
        matmul: "float32" lets products of float32 multiply in float32, at twice the speed.
        progress: Whether a long job shows a bar, which by default it does on a terminal and in a notebook; or a function
            that is called with each report of progress.
        load_limit: The most bytes that `numpy.asarray` and the like may load, 1 GiB by default. `compute` has no limit.
    """
    global target
    if unknown := sorted(changes.keys() - Options.__annotations__.keys()):
        raise TypeError(f"configure has no setting {unknown[0]!r}; it has {', '.join(Options.__annotations__)}")
    server, limit = changes.get("server"), changes.get("load_limit")
    if server is not None and not server.startswith(("http://", "https://")):
        raise ValueError(f"server must be the http:// or https:// URL of a worker or of `submit serve`, not {server!r}")
    if limit is not None and not isinstance(limit, int | float):
        raise TypeError(f"load_limit must be a number of bytes, not {limit!r}")
    options.update(changes)
    if server := options.get("server"):
        target = Target(server, options.get("token") or os.environ.get("OUTCORE_TOKEN"), ())
    else:
        target = Target(None, None, tuple(f"--{name}={options.get(name)}" for name in _CHILD_FLAGS if options.get(name) is not None))


def load_limit() -> int:
    limit = options.get("load_limit")
    return DEFAULT_LOAD_LIMIT if limit is None else limit


def job_options() -> dict[str, str]:
    """Returns the settings that go with each job."""
    chosen = {"device": options.get("device"), "matmul": options.get("matmul") or os.environ.get("OUTCORE_MATMUL")}
    return {name: value for name, value in chosen.items() if value}


def spool_folder() -> str | None:
    """Returns where large temporary files go. /var/tmp is on a disk even where /tmp is in memory."""
    folder = options.get("scratch") or os.environ.get("OUTCORE_SCRATCH") or os.environ.get("TMPDIR")
    if folder:
        os.makedirs(folder, exist_ok=True)
        return os.fspath(folder)
    return "/var/tmp" if os.access("/var/tmp", os.W_OK) else None
