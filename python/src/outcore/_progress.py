"""The progress bar, on a terminal or in a notebook."""

import html
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from outcore import _settings

type Report = dict[str, Any]

_SECONDS_BEFORE_SHOWING = 1.0
_WIDTH = 24


def _caption(report: Report) -> str:
    left = f", {report['seconds_left']:.0f} s left" if report.get("seconds_left") else ""
    return f"{report['fraction']:.0%}{left}: {report['name']}"


class _TerminalBar:
    def show(self, report: Report) -> None:
        filled = round(report["fraction"] * _WIDTH)
        self._write(f"[{'#' * filled:{_WIDTH}}] {_caption(report)}"[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        self._write("")

    def _write(self, line: str) -> None:
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)


class _NotebookBar:
    def __init__(self) -> None:
        from IPython.display import display

        self._place = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, report: Report) -> None:
        markup = f'<progress value="{report["fraction"]:.3f}"></progress> {html.escape(_caption(report))}'
        self._place.update({"text/html": markup, "text/plain": _caption(report)}, raw=True)

    def clear(self) -> None:
        self._place.update({"text/plain": ""}, raw=True)


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@contextmanager
def reporting(quiet: bool = False) -> Iterator[Callable[[Report], None]]:
    """Gives a function to tell of progress, which is shown as the settings say."""
    wanted = False if quiet else _settings.options.get("progress")
    if callable(wanted):
        yield wanted
        return
    if wanted is None:
        wanted = _in_notebook() or sys.stderr is not None and sys.stderr.isatty()
    bar: _TerminalBar | _NotebookBar | None = None
    started = time.monotonic()

    def show(report: Report) -> None:
        nonlocal bar
        if wanted and time.monotonic() - started >= _SECONDS_BEFORE_SHOWING:
            bar = bar or (_NotebookBar() if _in_notebook() else _TerminalBar())
            bar.show(report)

    try:
        yield show
    finally:
        if bar:
            bar.clear()
