"""Random programs give NumPy's results, or its exceptions. The same code runs on both kinds of array."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
import pytest

import outcore as oc

type Step = Callable[[Any, Random], Any]

DTYPES = ["bool", "int8", "uint16", "int64", "float32", "float64"]


def axis(x: Any, r: Random) -> int:
    return r.randint(-x.ndim, x.ndim - (r.random() > 0.05)) if x.ndim else 1


def key(x: Any, r: Random) -> tuple[Any, ...]:
    def item(n: int) -> Any:
        bounds = slice(r.choice([None, r.randint(-n, n)]), r.choice([None, None, r.randint(-n, n)]), r.choice([None, 2, -1]))
        return r.choice([bounds, bounds, np.int64(r.randint(-n, n)), [r.randint(-n, max(n - 1, 0)) for _ in range(3)]])

    return tuple(item(n) for n in x.shape[: r.randint(0, x.ndim)]) + r.choice([(), (None,), (...,)])


def assigned(x: Any, r: Random) -> Any:
    y = x[None].copy()
    y[(0, *key(x, r))] = r.randint(0, 1)
    return y


def added_in_place(x: Any, r: Random) -> Any:
    y = x[None].copy()
    y += r.choice([1, 0.5, True, np.uint8(3), 300])
    return y


STEPS: list[Step] = [
    lambda x, r: x[key(x, r)],
    lambda x, r: x[x > 1],
    assigned,
    added_in_place,
    lambda x, r: r.choice([2, 0.5, np.float32(2), np.int8(3)]) * x - np.flip(x),
    lambda x, r: np.arange(x.shape[-1] if x.ndim else 2, dtype=r.choice(DTYPES[1:])) + x,
    lambda x, r: np.where(x % 3 == 0, x, r.choice([1, 2.5])),
    lambda x, r: np.maximum(x // 2, x.T),
    lambda x, r: ~x,
    lambda x, r: abs(x).clip(0, 50).astype(r.choice(DTYPES)),
    lambda x, r: x.T.reshape(r.choice([-1, 2, 3]), *[-1][: r.randint(0, 1)]),
    lambda x, r: np.pad(x[None], r.randint(0, 2), r.choice(["constant", "reflect", "edge"])),
    lambda x, r: np.repeat(x[None], 2, axis(x[None], r)),
    lambda x, r: np.roll(x[None], r.randint(-3, 3), axis(x[None], r)),
    lambda x, r: np.concatenate([x[None], np.ones(x.shape, "int16")[None]], axis(x[None], r)),
    lambda x, r: np.sort(x[None], axis(x[None], r)),
    lambda x, r: np.argsort(x[None], axis(x[None], r), kind="stable"),
    lambda x, r: x[None].cumsum(axis(x[None], r)),
    lambda x, r: getattr(x[None], r.choice(["sum", "max", "argmin", "any"]))(axis(x[None], r), keepdims=True),
    lambda x, r: np.add.reduce(x[None], axis(x[None], r), keepdims=True),
    lambda x, r: np.unique(x),
    lambda x, r: x[None] @ np.swapaxes(x[None], -1, -2),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(150))
def test_a_random_program(seed: int) -> None:
    choices = Random(seed)
    shape = [choices.randint(1, 6) for _ in range(choices.randint(1, 3))] if seed % 10 else [90, 70]
    want: Any = np.random.default_rng(seed).integers(0, 9, shape).astype(choices.choice(DTYPES))
    got: Any = oc.asarray(want)
    for _ in range(6):
        step, state = choices.choice(STEPS), choices.random()
        try:
            result = np.asarray(step(want, Random(state)))
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            kind = next(kind for kind in type(error).__mro__ if kind.__module__ in ("builtins", "numpy.exceptions"))
            with pytest.raises(kind):
                step(got, Random(state))
            continue
        if result.ndim > 6 or result.size > 100_000:
            continue
        want, got = result, step(got, Random(state))
        assert isinstance(got, oc.Array)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_allclose(got.compute(), want, rtol=1e-5, strict=True)
