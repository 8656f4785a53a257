"""map_blocks and batches."""

import multiprocessing
import os
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import outcore as oc

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

IMAGE = np.random.default_rng(0).integers(0, 99, (50, 41))


def box_sum(block: Any, mode: Any = "reflect") -> Any:
    return np.lib.stride_tricks.sliding_window_view(np.pad(block, [(2, 2), (1, 1)], mode), (5, 3)).sum((-1, -2))


@pytest.mark.parametrize(("depth", "chunks"), [(2, (16, 20)), ({0: 2, -1: 1}, (49, 7)), ((2, 1), None)])
def test_halos_give_the_result_for_the_whole(depth: Any, chunks: Any) -> None:
    assert_array_equal(oc.map_blocks(box_sum, IMAGE, depth=depth, chunks=chunks), box_sum(IMAGE), strict=True)


def test_a_boundary_gives_halos_beyond_the_edges() -> None:
    assert_array_equal(oc.map_blocks(box_sum, IMAGE, depth=2, boundary="wrap", chunks=20, mode="edge"), box_sum(IMAGE, "wrap"))


def test_several_arrays_and_another_shape() -> None:
    x, weights = oc.sort(oc.asarray(IMAGE), axis=0), np.arange(50.0)
    got = oc.map_blocks(lambda rows, w: rows[:, :2] * w[:, None], x, weights, shape=(50, 2), dtype="f4", chunks=16)
    assert_array_equal(got, (np.sort(IMAGE, axis=0)[:, :2] * weights[:, None]).astype("f4"), strict=True)


def test_blocks_run_once_when_needed_and_at_the_same_time(tmp_path: Path) -> None:
    both = multiprocessing.get_context("fork").Barrier(2)

    def meet(block: Any) -> Any:
        both.wait(30)
        with open(tmp_path / "calls", "a") as calls:
            print(os.getpid(), file=calls)
        return block + 1

    y = oc.map_blocks(lambda block: -block, oc.map_blocks(meet, oc.arange(10), chunks=5, processes=2)) * 2
    assert not (tmp_path / "calls").exists()
    assert (int(y.sum()), int(y[0])) == (-110, -2)
    pids = (tmp_path / "calls").read_text().split()
    assert len(pids) == len(set(pids) - {str(os.getpid())}) == 2


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda block: {}["oops"], KeyError, "oops"),  # type: ignore[index]
        (lambda block: block[1:], ValueError, "shape"),
        (lambda block: block / 2, TypeError, "give map_blocks a dtype"),
        (lambda block: os._exit(3), BrokenProcessPool, "terminated"),
    ],
)
def test_a_fault_in_the_function_reaches_the_caller(function: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        oc.map_blocks(function, oc.arange(10), chunks=3).compute()


def test_batches_come_in_order(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("outcore._regions.BLOCK_BYTES", 5000)
    got = list(oc.batches(oc.asarray(IMAGE) + 1, 7))
    assert [len(batch) for batch in got] == [7] * 7 + [1]
    assert_array_equal(np.concatenate(got), IMAGE + 1)
    assert len(list(oc.batches(IMAGE, 7, drop_last=True))) == 7
    assert not list(oc.batches(IMAGE[:0], 7))


def test_shuffled_batches_keep_rows_together() -> None:
    def epoch(seed: int | None) -> Any:
        images, labels = map(np.concatenate, zip(*oc.batches((IMAGE, oc.arange(50)), 8, shuffle=True, seed=seed), strict=True))
        assert_array_equal(images, IMAGE[labels])
        assert sorted(labels) == list(range(50)) != labels.tolist()
        return labels.tolist()

    assert epoch(1) == epoch(1) != epoch(2)
    assert epoch(None) != epoch(None)


def test_bad_arguments_are_refused_at_once() -> None:
    with pytest.raises(ValueError, match="one length"):
        oc.batches((IMAGE, IMAGE.T), 2)
    with pytest.raises(ValueError, match="positive"):
        oc.batches(IMAGE, 0)
    with pytest.raises(ValueError, match="depth"):
        oc.map_blocks(abs, IMAGE, depth=(1, 2, 3))
