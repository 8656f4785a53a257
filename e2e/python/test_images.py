"""Filters, morphology, zooms, labels and convolutions, beside SciPy's and NumPy's for the same text."""

import itertools
import unittest
import warnings

import numpy as np
from harness import Case

try:
    from scipy import ndimage
except ImportError:
    ndimage = None

MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-mirror", "grid-constant", "grid-wrap"]
DTYPES = ["u1", "i2", "u2", "i4", "i8", "f4", "f8"]


def samples() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(1)
    values = rng.uniform(0, 200, (7, 9, 11))
    inputs = {d: (values if d[0] == "u" else values - 60).astype(d) for d in DTYPES}
    return inputs | {
        "c8": (values + 1j * values[::-1]).astype("c8"),
        "flat": np.full((6, 20), 100, "u1"),
        "line": rng.standard_normal(300),
        "mask": rng.random((9, 14, 17)) < 0.3,
        "w": rng.standard_normal((3, 2, 4)),
    }


@unittest.skipUnless(ndimage, "SciPy is not installed")
class ImagesTest(Case):
    def compare(self, programs: list[str], rtol: float = 0) -> None:
        inputs = samples()
        for name, x in inputs.items():
            np.save(self.path(name + ".npy"), x)
        names = {name: getattr(np, name) for name in np.__all__} | {"ndimage": ndimage} | inputs
        for batch in itertools.batched(programs, 100):
            text = "\n".join(f"r{i} = {program}" for i, program in enumerate(batch))
            outputs = [f"--output=r{i}=r{i}.npy" for i in range(len(batch))]
            self.submit("run", text, *(f"{name}={name}.npy" for name in inputs), *outputs)
            for i, program in enumerate(batch):
                with self.subTest(program), warnings.catch_warnings(action="ignore"):
                    self.assert_same(np.load(self.path(f"r{i}.npy")), eval(program, names), program, rtol)

    def test_linear_filters_have_scipys_bits(self) -> None:
        calls = [
            "correlate({x}, w, mode={m}, cval=2.5, origin=(1, -1, 1))",
            "convolve({x}, w, mode={m}, origin=(-1, 0, -2))",
            "correlate1d({x}, [1, -2, 4.5, 0.1], 0, mode={m}, cval=-3, origin=1)",
            "convolve1d({x}, [0.1, 0.7, 0.1], mode={m}, output='f8')",
            "convolve1d({x}, line[:30], 1, mode={m}, output='f8')",
            "sobel({x}, 1, mode={m}, cval=7)",
            "laplace({x}, mode={m}, cval=0.5)",
        ]
        self.compare(["ndimage." + c.format(x=x, m=repr(m)) for c in calls for x in DTYPES for m in MODES[:5]])

    def test_gaussian_and_uniform(self) -> None:
        calls = [
            "gaussian_filter({x}, (1, 0, 6), mode={m}, cval=9.5)",
            "gaussian_filter({x}, 1.3, order=(1, 0, 2), mode={m}, output='f8', radius=(2, 3, 4))",
            "gaussian_filter({x}, (2, 1), mode=({m}, 'constant'), axes=(2, 0), truncate=2.5)",
            "gaussian_filter1d({x}, 2, 1, 3, 'f4', {m})",
            "uniform_filter({x}, (4, 1, 3), mode={m}, cval=1.5, origin=(1, 0, -1))",
            "uniform_filter({x}, (2, 70, 3), mode={m}, cval=0.5)",
            "uniform_filter1d({x}, 25, 0, mode={m})",
        ]
        programs = ["ndimage." + c.format(x=x, m=repr(m)) for c in calls for x in ("u1", "i4", "f4") for m in MODES]
        self.compare([*programs, "ndimage.uniform_filter(flat, 7)"], rtol=1e-5)

    def test_order_filters(self) -> None:
        calls = [
            "median_filter({x}, 3, mode={m}, cval=50)",
            "median_filter({x}, footprint=w > -0.5, mode={m}, cval=20.5, origin=(0, -1, 1))",
            "percentile_filter({x}, 30, (2, 5), mode={m}, axes=(0, 2))",
            "rank_filter({x}, -2, (1, 4, 2), mode={m})",
            "maximum_filter({x}, (2, 5, 60), mode={m}, origin=(-1, 2, 7), cval=150)",
            "minimum_filter({x}, footprint=w > 0, mode={m}, cval=3)",
            "minimum_filter1d({x}, 4, 0, 'f8', {m}, 0.25, 1)",
        ]
        programs = ["ndimage." + c.format(x=x, m=repr(m)) for c in calls for x in DTYPES for m in MODES[:5]]
        self.compare([*programs, "ndimage.median_filter(line, 201)", "ndimage.median_filter(mask, 3)"])

    def test_morphology(self) -> None:
        arguments = [
            "",
            "iterations=3, border_value=1",
            "ones((3, 2, 4)), origin=(1, 0, -1)",
            "w > 0, 2, origin=(0, -1, 1)",
            "ones((1, 50, 2)), border_value=1",
            "zeros((3, 3, 3))",
            "iterations=2, mask=mask[::-1]",
            "iterations=0, mask=~mask[::-1]",
            "ndimage.generate_binary_structure(2, 2), axes=(0, 2)",
        ]
        names = ["erosion", "dilation", "opening", "closing"]
        self.compare([f"ndimage.binary_{f}({x}, {a})" for f in names for x in ("mask", "~mask") for a in arguments])

    def test_zoom(self) -> None:
        self.compare(
            [
                f"ndimage.zoom({x}, {zoom}, order={order}, mode='{mode}', cval=7, grid_mode={grid})"
                for x, zoom in (("u1", 1.5), ("i2", (2, 0.5, 3)), ("f4", (0.1, 1, 2.7)), ("line", 1.37))
                for order, mode, grid in itertools.product((0, 1), MODES, (False, True))
                if not (grid and mode == "wrap")
            ],
            rtol=1e-6,
        )

    def test_label(self) -> None:
        calls = [
            "mask",
            "u1 > 150, ones((3, 3, 3))",
            "mask, ndimage.generate_binary_structure(3, 2), 'u2'",
            "mask[0], [[1, 0, 0], [0, 1, 0], [0, 0, 1]]",
            "mask[:, :1, 0]",
            "line > 0",
            "flat",
            "flat * 0",
            "mask[:0]",
            "u1[0, 0, 0]",
        ]
        self.compare([f"ndimage.label({call})[{part}]" for call in calls for part in (0, 1)])

    def test_edges_of_types_and_shapes(self) -> None:
        calls = """gaussian_filter(c8, 1) | correlate(c8, w + 1j * w[::-1], mode='constant', cval=1 + 2j)
            convolve1d(f4, [1j, 2, 3]) | correlate1d(u1, [1j, 2]) | uniform_filter(c8) | laplace(c8) | prewitt(f8)
            zoom(c8, 2, order=1) | zoom(mask, 2, order=0) | zoom(mask, 1.5, order=1) | uniform_filter(mask, 2)
            gaussian_filter(f4[:0], 1) | median_filter(f4[:, :0], 3) | laplace(f4[:0]) | gaussian_filter(f4[0, 0, 0], 1)
            gaussian_filter(f4[:1, :2], 3, mode='mirror') | gaussian_filter(u1, 0, output='f4') | zoom(u1, 0, order=0)
            correlate(where(f8 > 130, nan, f8), w * (w > 0)) | correlate1d(where(f8 > 130, inf, f8), [1, 0, 2])
            gaussian_filter(f8, 2 / array([1.0, 2, 4])) | gaussian_filter(f8, 1)[::3, ::-2, 1::4]"""
        self.compare(["ndimage." + c.strip() for line in calls.splitlines() for c in line.split(" | ")], rtol=1e-4)

    def test_signals(self) -> None:
        signals = ["line", "line[:4]", "f4[0, 0]", "u1[0, 0, :6]", "i8[0, 0] * 10**15", "c8[0, 0, :5]", "mask[0, 0]", "3"]
        self.compare(
            [
                f"{f}({a}, {v}, '{mode}')"
                for f in ("convolve", "correlate")
                for a, v in itertools.product(signals, signals)
                for mode in ("full", "same", "valid")
                if f == "convolve" or "3" not in (a, v)
            ],
            rtol=1e-4,
        )
