"""The array: laziness, NumPy's protocols, and errors."""

import copy
import pickle
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import outcore as oc

HUGE = 10**15


def test_describing_an_array_computes_nothing() -> None:
    x: Any = np.pad(oc.sort(oc.random.normal(size=(10**6, 10**6), dtype="f4")), 1)
    assert (x.shape, x.dtype, x.nbytes) == ((10**6 + 2,) * 2, np.float32, 4 * (10**6 + 2) ** 2)
    assert repr(x) == "outcore.Array(shape=(1000002, 1000002), dtype=float32, 3.638 TiB)"
    assert (np.shape(x), np.ndim(x), np.result_type(x, 1j), np.iscomplexobj(x)) == (x.shape, 2, np.complex64, False)


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (HUGE,), (400, 300), (2, 10**4, 720, 1440)])
def test_the_notebook_view_is_well_formed(shape: tuple[int, ...]) -> None:
    assert str(shape) in "".join(ElementTree.fromstring(oc.zeros(shape)._repr_html_()).itertext())


def test_nothing_loads_a_large_array_unasked() -> None:
    x = oc.arange(HUGE)
    for load in (np.asarray, oc.Array.tolist, np.vectorize(abs)):
        with pytest.raises(MemoryError, match="load_limit"):
            load(x)


@pytest.mark.parametrize(
    ("use", "name"),
    [
        (lambda x: np.partition(x, 1), "numpy.partition"),
        (np.emath.sqrt, "scimath.sqrt"),
        (np.spacing, "numpy.spacing"),
        (lambda x: np.add.at(x, [0], 1), "numpy.add.at"),
        (lambda x: x.sum(initial=1), "initial"),
        (lambda x: oc.add(x, object()), "object"),
        (lambda x: x + np.ma.array([1]), "masked"),
        (lambda x: x.astype("datetime64[s]"), "datetime64"),
    ],
)
def test_what_is_lacking_is_named(use: Any, name: str) -> None:
    with pytest.raises(TypeError, match=name):
        use(oc.arange(HUGE))


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x[3],
        lambda x: x[0, 0, 0],
        lambda x: x[0.5],
        lambda x: x[0.5:],
        lambda x: x[:, :, :],
        lambda x: x[np.array([0, 7])],
        lambda x: x + x.T,
        lambda x: x + 300,
        lambda x: x.sum(2),
        lambda x: x.reshape(5),
        lambda x: x.__itruediv__(2),
        lambda x: np.linalg.inv(x),
        lambda x: bool(x),
        lambda x: float(x),
        lambda x: len(x[0, 0]),
    ],
)
def test_a_mistake_raises_numpys_exception_at_once(mistake: Any) -> None:
    with pytest.raises(Exception) as caught:  # noqa: B017
        mistake(np.zeros((3, 4), "int8"))
    with pytest.raises(TypeError if issubclass(caught.type, TypeError) else caught.type):
        mistake(oc.zeros((3, 4), "int8"))


def test_assignment_changes_one_array() -> None:
    source = np.arange(4.0)
    x = oc.asarray(source)
    alias, part, clone = x, x[:], copy.deepcopy(x)
    source[0] = 9
    x[1:3] = -1
    x *= 2
    x.compute()[:] = 7
    assert alias.tolist() == [0, -2, -2, 6]
    assert part.tolist() == clone.tolist() == [0, 1, 2, 3]


def test_out_takes_either_kind_of_array() -> None:
    ours: Any = oc.zeros(3)
    theirs = np.ones(3)
    assert np.add(oc.arange(3), 1, out=ours) is ours
    theirs += ours
    assert_array_equal(theirs, [2, 3, 4])


def test_scalars_and_loops() -> None:
    x = oc.arange(5) * 2
    assert [int(item) for item in x] == [0, 2, 4, 6, 8]
    assert (x.item(-1), f"{x.mean():.1f}", 4 in x, "abcdefghi"[x.max()], complex(x[1])) == (8, "4.0", True, "i", 2)


@pytest.mark.parametrize("dtype", ["bool", "uint64", ">i4", "float16", "complex64"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2), (300, 200)])
def test_any_array_goes_up_and_comes_down(dtype: str, shape: tuple[int, ...]) -> None:
    want = np.asarray(np.random.default_rng(0).integers(0, 99, shape[::-1]), dtype).T
    assert_array_equal(oc.asarray(want).copy().compute(), want.astype(want.dtype.newbyteorder("=")), strict=True)


def test_bfloat16_is_that_of_ml_dtypes() -> None:
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    for length in (3, 50_000):
        want = np.arange(length).astype(bfloat16)
        assert_array_equal((-oc.asarray(want)).compute(), -want, strict=True)


def test_results_that_are_not_one_array() -> None:
    a = np.random.default_rng(1).normal(size=(6, 4))
    x: Any = oc.asarray(a)
    parts: Any = np.linalg.svd(x, full_matrices=False)
    assert_allclose(parts.U * parts.S @ parts.Vh, a)
    assert_array_equal(np.histogram(x, 3)[0], np.histogram(a, 3)[0])
    assert_allclose(np.fft.irfft(np.fft.rfft(x)), a)
    assert oc.broadcast_shapes((2, 1), (3,)) == (2, 3)


def test_a_shape_that_depends_on_a_file(tmp_path: Path) -> None:
    a = np.arange(10**6) % 7
    np.save(tmp_path / "a.npy", a)
    x = oc.open(tmp_path / "a.npy")
    assert x[x > 4].shape == a[a > 4].shape
    assert_array_equal(oc.bincount(x), np.bincount(a))


def test_an_array_cannot_be_pickled() -> None:
    with pytest.raises(TypeError, match="save it"):
        pickle.dumps(oc.arange(3))


@pytest.mark.parametrize("reduce", [np.nanmean, np.sum, np.median, lambda rows, axis: np.std(rows, axis=axis, ddof=1)])
@pytest.mark.parametrize(("groups", "one_pass"), [([[0, 4], [5, 1, 2], [-1, 3]], True), ([[0, 1, 2], [2, 3, 4], [5, 6]], False)])
def test_a_loop_over_groups_is_one_pass_unless_they_overlap(reduce: Any, groups: list[list[int]], one_pass: bool) -> None:
    def loop(x: Any) -> Any:
        return np.concatenate([reduce(x[:, group], axis=1)[..., None] for group in groups], axis=-1)

    a = np.random.default_rng(2).normal(size=(2, 7, 3)).astype("f4")
    got = loop(oc.asarray(a))
    assert_allclose(got.compute(), loop(a), rtol=1e-5, atol=1e-6, strict=True)
    assert ("group" in oc.explain(got)) == one_pass
