"""The tests run against an installed package: one embedded service with a store of its own, and others where a test starts them."""

import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

import outcore as oc
from outcore import _session

type Start = Callable[[str], subprocess.Popen[str]]


@pytest.fixture(scope="session", autouse=True)
def service(tmp_path_factory: pytest.TempPathFactory) -> None:
    oc.configure(memory="256MiB", store=tmp_path_factory.mktemp("store"), scratch=tmp_path_factory.mktemp("scratch"))


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    """Gives a function that runs a script in a process of its own, with a store of its own."""
    started: list[subprocess.Popen[str]] = []

    def run(script: str) -> subprocess.Popen[str]:
        head = f"import outcore as oc; oc.configure(memory='128MiB', store={str(tmp_path / 'store')!r})\n"
        started.append(
            subprocess.Popen([sys.executable, "-uc", head + textwrap.dedent(script)], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


def ask(path: str) -> Any:
    return _session.current().client.ask("GET", path)


def temporary_tensors() -> set[str]:
    return {tensor["name"] for tensor in ask("/tensors?temporary=true")["tensors"] if tensor["name"].startswith("~")}


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it did not happen within 30 s"
        time.sleep(0.02)
