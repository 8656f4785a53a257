"""Reading arrays into this process a region at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from numpy.typing import NDArray

from outcore import _array, _jobs
from outcore._array import Array
from outcore._chunks import Region, Shape

BLOCK_BYTES = 16 << 20


def readable(arrays: Sequence[Array], blocks: Sequence[Shape]) -> list[Array]:
    """Returns equal arrays that are cheap to read in some blocks.

    One that takes a single pass is computed as it is read. Any other, such as a sorted one, would repeat its earlier
    stages for each block, so those are persisted first, in one job.
    """
    session, values = _array.in_graph(arrays)
    session.keep_promises(values)
    plans = [
        _jobs.explain(session, [_jobs.Output(value, session.temporary(), block)])["plan"]
        for value, block in zip(values, blocks, strict=True)
    ]
    staged = [i for i, plan in enumerate(plans) if len(plan["stages"]) > 1]
    kept = dict(zip(staged, _array.persist([arrays[i] for i in staged], [blocks[i] for i in staged]), strict=True)) if staged else {}
    return [kept.get(i, x) for i, x in enumerate(arrays)]


def read(x: Array, region: Region) -> NDArray[Any]:
    """Returns a region, which has a start and a stop along every axis, of an array that `readable` has returned."""
    value = x._value
    if value.session and value.stored:
        return _jobs.download(value.session, value.stored, value.dtype, region)
    return _array.compute([x[region]], quiet=True)[0]


def in_order[Item, Result](submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    """Yields the result for each item, and has submitted at most some more by then."""
    waiting: deque[Future[Result]] = deque()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def read_ahead[Item, Result](fetch: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    """Yields the result for each item, while threads fetch some of the next."""
    threads = ThreadPoolExecutor(ahead, "outcore-read")
    try:
        yield from in_order(lambda item: threads.submit(fetch, item), items, ahead)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
