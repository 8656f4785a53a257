"""Types, values and printing, beside NumPy's for the same text."""

import itertools
import warnings

import numpy as np
from harness import Case

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
NAMES = {name: getattr(np, name) for name in np.__all__}
UNARY = """abs negative sqrt square sign exp expm1 log log2 log10 log1p sin cos tan tanh sinh cosh arctan ceil floor
trunc rint round isnan isinf isfinite conj real imag invert logical_not"""
BINARY = """add subtract multiply divide floor_divide remainder maximum minimum fmax fmin logaddexp hypot arctan2 equal
less greater_equal bitwise_xor logical_and isclose"""
REDUCTIONS = """sum prod mean var std min max argmin argmax all any nansum nanprod nanmean nanvar nanstd nanmin nanmax
nanargmax median nanmedian cumsum count_nonzero"""


def sample(dtype):
    x = np.array([[3, -2, 0, 1], [7, 5, -4, 2], [1, 6, 2, -3]])
    if np.dtype(dtype).kind == "f":
        x = x * 0.75
        x[1, 1] = np.nan
    if np.dtype(dtype).kind == "c":
        return (x + 0.5j * x[::-1] + 0.25).astype(dtype)
    return (abs(x) if np.dtype(dtype).kind == "u" else x).astype(dtype)


class NumPyTest(Case):
    def compare(self, programs):
        """Runs, as one job, the programs that NumPy has a result for."""
        inputs = {f"x{i}": sample(dtype) for i, dtype in enumerate(DTYPES)}
        for name, x in inputs.items():
            np.save(self.path(name + ".npy"), x)
        wanted = {}
        for program in programs:
            with warnings.catch_warnings(action="ignore"):
                try:
                    wanted[program] = np.asarray(eval(program, NAMES | inputs))
                except (TypeError, ValueError, OverflowError):
                    continue
        self.assertTrue(wanted)
        for batch in itertools.batched(wanted, 200):
            text = "\n".join(f"r{i} = {program}" for i, program in enumerate(batch))
            outputs = [f"--output=r{i}=r{i}.npy" for i in range(len(batch))]
            self.submit("run", text, *(f"{name}={name}.npy" for name in inputs), *outputs)
            for i, program in enumerate(batch):
                with self.subTest(program):
                    rtol = {"e": 4e-3, "f": 1e-5, "F": 1e-5}.get(wanted[program].dtype.char, 1e-12)
                    self.assert_same(np.load(self.path(f"r{i}.npy")), wanted[program], program, rtol)

    def test_unary_functions(self):
        self.compare(f"{name}(x{i})" for name in UNARY.split() for i in range(14))

    def test_promotion(self):
        self.compare(f"x{i} + x{j}[::-1]" for i in range(14) for j in range(14))
        pairs = [(0, 0), (1, 5), (4, 8), (8, 3), (2, 9), (9, 9), (10, 10), (11, 1), (12, 11)]
        self.compare(f"{name}(x{i}, x{j}[::-1])" for name in BINARY.split() for i, j in pairs)

    def test_python_numbers_are_weak(self):
        forms = ["{} + True", "{} * 3", "{} / 300", "2.5 - {}", "{} * 1j", "{} < 1000", "-1 >= {}", "{} ** 2", "{} ** 3"]
        forms += ["where({0} == 1, {0}, 2)", "clip({}, -1, 1000)", "round({}, -1)", "full_like({}, 2)", "{0} @ {0}.T"]
        self.compare(form.format(f"x{i}") for form in forms for i in range(14))

    def test_reductions(self):
        self.compare(f"{name}(x{i}, {axis})" for name in REDUCTIONS.split() for i in (0, 1, 5, 9, 10) for axis in (0, None))
        self.compare(f"{name}(x{i}, -1)" for name in ("sum", "prod", "mean", "std", "cumsum") for i in (12, 13))
        for name in ("percentile", "nanpercentile"):
            self.compare(
                f"{name}(x{i}, {q}, axis={axis}, method={method!r}, keepdims={axis == 0})"
                for i in (3, 10)
                for q in (30, [0, 62.5, 100])
                for axis in (0, (0, 1))
                for method in ("linear", "nearest", "midpoint", "higher")
            )

    def test_indexing_and_shapes(self):
        cube = "arange(24).reshape(2, 3, 4)"
        keys = ["[1, 0]", ":, [2, -1]", "0, :, [1, 3]", "..., [[0], [2]]", ":, x3 > 0", "1, [True, False, True]", "argmax(x3[0])"]
        self.compare(f"{cube}[{key}]" for key in keys)
        self.compare(
            [
                "arange(0.1, 2, 0.3)",
                "arange(1, 5, 0.7, dtype='f4')",
                "arange(10, -7, -3, dtype='i1')",
                "x3.reshape(2, -1, order='F')",
                "roll(x3, (1, -5), (0, 1))",
                "roll(x3, 5)",
                "tile(x3[0], (2, 0))",
                "array([x3.min(), x3.max()])",
                "diff(x0, 2)",
                "pad(x10, {-1: (1, 2)}, constant_values=x3.mean())",
                "moveaxis(x3[None], (0, 1), (2, 0))",
                "array_split(x3, 3, 1)[1]",
                "x3[: int(x3.size * 0.2)]",
                "var(x10[::2], ddof=1)",
                "sum(x3[:0], 0)",
            ]
        )

    def test_printing(self):
        programs = [
            "arange(2000).reshape(40, 50) * 37",
            "arange(3000).reshape(10, 10, 30) / 7",
            "(arange(40) / 3).astype('f4')",
            "array([1e-7, 2.5, nan, -inf])",
            "array([1e9, 123456.789], 'f4')",
            "array([[True, False]])",
            "array([1 + 2j, -0.5j])",
            "array(2.5, 'f2')",
            "array([0.1, 1000], 'f2')",
            "zeros((0, 3))",
        ]
        for program in programs:
            with self.subTest(program):
                self.assertEqual(self.submit("run", program).split("\n", 1)[1], str(eval(program, dict(NAMES))) + "\n")
