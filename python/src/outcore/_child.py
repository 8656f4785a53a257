"""The embedded service: `submit serve --child`, which ends when this process does, however that ends."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from outcore._errors import ServiceError

_SECONDS_TO_END = 30


def binary() -> str:
    """Returns the path of `submit`: the one that OUTCORE_SUBMIT names, or else the one in the package."""
    return os.environ.get("OUTCORE_SUBMIT") or os.fspath(Path(__file__).parent / "bin" / "submit")


def run_command() -> None:
    """Is the `submit` command that is installed with the package."""
    os.execv(binary(), ["submit", *sys.argv[1:]])


class Child:
    """A running service, with the URL and the token that it has told only this process."""

    def __init__(self, flags: Sequence[str]) -> None:
        command = [binary(), "serve", "--child", *flags]
        try:  # in a session of its own, so that Ctrl-C does not reach it
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        except OSError as error:
            raise ServiceError(f"cannot start {command[0]}: {error.strerror}; install outcore with pip, which builds it") from error
        assert self._process.stdout
        with self._process.stdout as output:
            greeting = json.loads(output.readline() or '{"error": "it has printed why"}')
        if "error" in greeting:
            self.stop()
            raise ServiceError(f"the embedded service did not start: {greeting['error']}")
        self.url: str = greeting["url"]
        self.token: str = greeting["token"]
        self.pid = self._process.pid

    def stop(self) -> None:
        """Has it cancel its jobs, delete its temporary tensors and exit."""
        self._process.terminate()
        try:
            self._process.communicate(timeout=_SECONDS_TO_END)
        except subprocess.TimeoutExpired:  # the next user of the store clears up after it
            self._process.kill()
