"""Runs a Python function on the blocks of some arrays, in forks of this process.

Nothing is pickled on the way out, so any function will do, and the service never sees it. Each process reads its own blocks
and writes its results into a file without a name, which is then stored as a temporary tensor.
"""

import math
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np

from outcore import _array, _chunks, _dtypes, _progress, _regions, _settings
from outcore._array import Array
from outcore._chunks import Region, Shape


@dataclass(frozen=True)
class Result:
    """The type of one of a function's results, and the shape of its axes that are not cut into blocks."""

    dtype: str
    core: Shape
    casting: Any = "unsafe"


@dataclass(frozen=True)
class Blockwise:
    """A function of arrays whose leading axes have the shape `loop`, or a length of 1 where they are broadcast."""

    function: Callable[..., Any]
    loop: Shape
    block: Shape
    depth: Shape
    results: Sequence[Result]
    padded: bool = False  # the inputs have halos beyond their edges
    processes: int | None = None

    def lazily(self, inputs: Sequence[Array]) -> list[Array]:
        """Returns the results, which are computed when one of them is first needed."""
        inputs = [x.__copy__() for x in inputs]
        session, _ = _array.in_graph(inputs)
        tensors = [(result.dtype, self.loop + result.core) for result in self.results]

        def produce(places: list[str]) -> None:
            with ExitStack() as stack:
                files = [stack.enter_context(tempfile.TemporaryFile(dir=_settings.spool_folder())) for _ in tensors]
                for file, (dtype, shape) in zip(files, tensors, strict=True):
                    if size := math.prod(shape) * _dtypes.itemsize(dtype):
                        os.posix_fallocate(file.fileno(), 0, size)  # a full disk is then an error, and no signal
                self._run(_regions.readable(inputs, [self._stored_block(x) for x in inputs]), files)
                for place, file, tensor in zip(places, files, tensors, strict=True):
                    file.seek(0)  # the processes shared its position
                    session.put(place, *tensor, iter(partial(file.read, _chunks.CHUNK_BYTES), b""))

        return [Array(value) for value in session.promise(tensors, produce)]

    def _stored_block(self, x: Array) -> Shape:
        """Returns the chunk in which an input is persisted, if it has to be: a part of a block."""
        block = tuple(map(min, self.block, x.shape)) + x.shape[len(self.loop) :]
        return _chunks.fit(block, _chunks.CHUNK_BYTES // x.itemsize)

    def _run(self, inputs: list[Array], files: Sequence[IO[bytes]]) -> None:
        count = _chunks.count(self.loop, self.block)
        if count == 0:
            return
        processes = min(self.processes or len(os.sched_getaffinity(0)), count)
        lifeline = os.pipe()
        work = partial(self._apply, inputs, files)
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start_process, (work, lifeline))
        try:
            with _progress.reporting() as report:
                regions = _chunks.regions(self.loop, self.block)
                for done, _ in enumerate(_regions.in_order(lambda region: pool.submit(_do_work, region), regions, 2 * processes), 1):
                    report(
                        {
                            "name": getattr(self.function, "__name__", "map_blocks"),
                            "fraction": done / count,
                            "tasks_done": done,
                            "tasks": count,
                        }
                    )
            pool.shutdown()
        finally:
            for end in lifeline:
                os.close(end)
            pool.shutdown(cancel_futures=True)

    def _apply(self, inputs: list[Array], files: Sequence[IO[bytes]], region: Region) -> None:
        rank = len(self.loop)
        if self.padded:
            outer = tuple(slice(s.start, s.stop + 2 * d) for s, d in zip(region, self.depth, strict=True))
            before = self.depth
        else:
            outer = tuple(slice(max(s.start - d, 0), min(s.stop + d, n)) for s, d, n in zip(region, self.depth, self.loop, strict=True))
            before = tuple(s.start - o.start for s, o in zip(region, outer, strict=True))
        inner = tuple(slice(skip, skip + s.stop - s.start) for skip, s in zip(before, region, strict=True))
        blocks = [
            _regions.read(x, tuple(outer[axis] if axis < rank and n > 1 else slice(0, n) for axis, n in enumerate(x.shape))) for x in inputs
        ]
        returned = self.function(*blocks)
        for result, file, part in zip(self.results, files, returned if len(files) > 1 else [returned], strict=True):
            part, expected = np.asarray(part), tuple(s.stop - s.start for s in outer) + result.core
            if part.shape != expected:
                raise ValueError(f"the function returned the shape {part.shape} for a block whose result must have the shape {expected}")
            if not np.can_cast(part.dtype, dtype := _dtypes.named(result.dtype), result.casting):
                raise TypeError(f"the function returned {part.dtype}, which the result's {dtype} cannot hold; give map_blocks a dtype")
            if part.size:
                np.memmap(file, dtype, "r+", shape=self.loop + result.core or (1,))[region] = part[inner]


_work: Callable[[Region], None]


def _start_process(work: Callable[[Region], None], lifeline: tuple[int, int]) -> None:
    """Makes a new process end as soon as its parent closes the lifeline, or dies."""
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.close(lifeline[1])

    def watch() -> None:
        os.read(lifeline[0], 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _do_work(region: Region) -> None:
    _work(region)


def block_for(loop: Shape, depth: Shape, inputs: Sequence[Array], results: Sequence[Result], grain: Shape | None = None) -> Shape:
    """Returns a block of a useful size, which is large beside its halo and holds whole grains if it can."""
    sizes = [math.prod(x.shape[len(loop) :]) * x.itemsize for x in inputs] + [
        math.prod(r.core) * _dtypes.itemsize(r.dtype) for r in results
    ]
    elements = max(_regions.BLOCK_BYTES // max(*sizes, 1), 1)
    least = tuple(max(16 * d, g) for d, g in zip(depth, grain or (1,) * len(loop), strict=True))
    block = list(_chunks.fit(loop, elements, least))
    while math.prod(block) > 4 * elements:
        axis = max(range(len(block)), key=lambda axis: (block[axis] - 1) / (depth[axis] + 0.01))
        block[axis] = (block[axis] + 1) // 2
    return tuple(block)
