"""Counting, sets, searches and groups, beside NumPy's for the same text."""

import warnings

import numpy as np
from harness import Case

REDUCTIONS = """sum prod mean var std min max argmin argmax median all any ptp count_nonzero nansum nanprod nanmean
nanvar nanstd nanmin nanmax nanargmin nanargmax nanmedian"""


def groupby(
    x: np.ndarray, by: np.ndarray, func: str, axis: int = 0, size: int | None = None, **options: float
) -> np.ndarray:
    groups = range(np.max(by) + 1 if size is None else size)
    return np.stack([getattr(np, func)(np.compress(np.equal(by, g), x, axis), axis, **options) for g in groups], axis)


def make_inputs() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(5)
    gappy = rng.standard_normal((24, 5, 6)).astype("f4")
    gappy[rng.random(gappy.shape) < 0.03] = np.nan
    rows = rng.integers(0, 2, (200, 70), "u1") * (rng.random((200, 70)) < 0.02)
    return {
        "i": rng.integers(-20, 20, 600),
        "far": rng.integers(-3, 4, 600) * 2**61,
        "u": rng.integers(0, 9, 600).astype("u8") + np.uint64(2**64 - 9),
        "b": rng.integers(0, 256, 600, "u1"),
        "s": rng.integers(-300, 300, (20, 30), "i2"),
        "f": rng.standard_normal(600).astype("f4"),
        "d": rng.choice([np.nan, -np.inf, np.inf, 0.0, -0.0, 1.5, -2.5, 3], 600),
        "g": gappy,
        "z": gappy + 1j * np.nan_to_num(gappy[::-1]),
        "rows": rows,
        "vectors": rng.standard_normal((30, 9)).astype("f4")[rng.integers(0, 30, 50)],
    }


class SetsTest(Case):
    def setUp(self) -> None:
        super().setUp()
        self.inputs = make_inputs()
        for name, x in self.inputs.items():
            np.save(self.path(name + ".npy"), x)
        self.sources = [f"{name}={name}.npy" for name in self.inputs]

    def compare(self, programs: list[str], rtol: float = 0) -> None:
        """Runs the programs as one job, and compares each item of those that give a tuple."""
        names = {name: getattr(np, name) for name in np.__all__} | {"groupby": groupby} | self.inputs
        wanted = {}
        for program in programs:
            with warnings.catch_warnings(action="ignore"):
                result = eval(program, names)
            if isinstance(result, tuple):
                wanted |= {f"{program}[{k}]": item for k, item in enumerate(result)}
            else:
                wanted[program] = result
        text = "\n".join(f"r{k} = {program}" for k, program in enumerate(wanted))
        outputs = [word for k in range(len(wanted)) for word in ("-o", f"r{k}=r{k}.npy")]
        used = [source for source in self.sources if source.split("=")[0] in compile(text, "", "exec").co_names]
        self.submit("run", text, *used, *outputs)
        for k, (program, want) in enumerate(wanted.items()):
            with self.subTest(program):
                self.assert_same(np.load(self.path(f"r{k}.npy")), want, program, rtol)

    def test_unique(self) -> None:
        tensors = ["i", "far", "u", "b", "s", "f", "d", "g", "i > 3", "d.astype('f2')", "i[:0]", "i[0]", "i + 1000"]
        self.compare([f"unique({x}, True, True, True)" for x in tensors])
        self.compare(["unique(d, equal_nan=False)", "unique_all(d)", "unique_counts(s).counts", "unique(d, axis=0)"])
        self.compare(["unique_inverse(s).inverse_indices", "sort(unique_values(i))"])

    def test_unique_along_an_axis(self) -> None:
        matrices = ["rows", "rows.astype('f8')", "rows > 0", "vectors", "i.reshape(-1, 3) // 9", "d.reshape(-1, 2)"]
        matrices += ["s % 2", "u.reshape(-1, 2)", "s[:0]", "s[:, :0]", "s[:1]", "(s[:, :3] % 2).astype('i1')"]
        self.compare([f"unique({x}, True, True, True, axis=0)" for x in matrices])
        self.compare(["unique(rows, True, True, True, axis=-1)", "unique(g[:2, :, :1] > 0, True, True, True, axis=1)"])

    def test_counts(self) -> None:
        self.compare(["bincount(b)", "bincount(b // 9, minlength=300)", "bincount(i > 0)", "bincount(i[:0], None, 2)"])
        self.compare(["bincount(i + 20, f)", "bincount(b, i)", "bincount(abs(i) * 99999)"], rtol=1e-12)

    def test_histograms(self) -> None:
        programs = ["histogram(f, 33)", "histogram(f, 7, (-0.3, 1.1))", "histogram(s)", "histogram(i, 39)"]
        programs += ["histogram(d, 4, (-3, 3))", "histogram(d, [-inf, 0, 0, 3, inf])", "histogram(f * 0, 3)"]
        programs += ["histogram(f[:0])", "histogram(f, 20000)", "histogram(b, arange(0, 300, 7))", "histogram(i > 0)"]
        programs += ["histogram(f, 5, weights=i)", "histogram(f.astype('f2'), 9)", "histogram(3, 2)"]
        rules = ["auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"]
        programs += [f"histogram_bin_edges({x}, '{rule}')" for rule in rules for x in ("f", "s")]
        programs += ["histogram(f, 'auto', (0, 1))", "histogram2d(f, i)", "histogram2d(f, f[::-1], [3, [-1, 0, 2]])"]
        self.compare([*programs, "histogram2d(i, b, 4, [[-5, 5], [9, 99]])", "histogram2d(f, d, [-1, 0, 3])"])
        densities = ["histogram(f, [-1, 0, 3], None, True, f * f)", "histogram2d(f, b, (2, 5), None, True, b)"]
        self.compare(densities, rtol=1e-5)

    def test_searches(self) -> None:
        pairs = [("i", "i + 1"), ("d", "d"), ("u", "u"), ("b", "s"), ("f", "g"), ("i", "f"), ("i[:0]", "i"), ("f", "0.1")]
        self.compare([f"searchsorted(sort({a}), {v}, '{side}')" for a, v in pairs for side in ("left", "right")])
        pairs += [("u", "i"), ("i", "u"), ("far", "far // 2"), ("[1, 2]", "s"), ("[1, 2, 3, 5, 8, 13]", "s"), ("[]", "f")]
        self.compare([f"isin({x}, {members})" for members, x in pairs] + ["isin(s, s[0], invert=True)"])
        bins = ["[-1, 0, 0, 3]", "[3, 1.5, -9]", "sort(f)", "sort(i)[::-1]", "[]", "[0, 1, nan]"]
        self.compare([f"digitize(d, {b}, {right})" for b in bins for right in (False, True)])
        self.compare(["searchsorted(f, g, sorter=argsort(f))"])

    def test_interp(self) -> None:
        programs = ["interp(g, sort(f), i)", "interp(d, [-2.5, 0, 3], [1, inf, 2], -7, 7)", "interp(i, [2], [5], 0)"]
        programs += ["interp(f * 9, i[:5], f[:5], period=7.5)", "interp(f, [0, 1], [1j, 2])", "interp(0.5, [0, 1], [0, 4])"]
        self.compare([*programs, "interp(i, sort(i), f)"], rtol=1e-12)

    def test_positions(self) -> None:
        self.compare(["nonzero(g > 1)", "where(s > 290)", "flatnonzero(d)", "argwhere(g > 2)", "argwhere(i > 99)"])
        self.compare(["argwhere(i[0] < 99)", "argwhere(s[:, :0])", "(i > 0).nonzero()", "flatnonzero(z)"])

    def test_lexsort(self) -> None:
        keys = ["(i,)", "(f, d)", "(b, i > 0, s.ravel() // 99)", "(u, far, d)", "rows.T", "rows[:, :9].T", "(s, s % 3)"]
        self.compare([f"lexsort({k})" for k in keys] + ["lexsort((s, s % 3), axis=0)", "lexsort((f, b // 64, b > 9))"])

    def test_groupby(self) -> None:
        for x in ("g", "s"):
            self.compare([f"groupby({x}, arange({x}.shape[0]) % 4 - 1, '{f}')" for f in REDUCTIONS.split()], rtol=1e-5)
        self.compare([f"groupby(u, b % 7, '{f}', -1, 5)" for f in REDUCTIONS.split() if "var" not in f and "std" not in f], rtol=1e-9)
        functions = ["sum", "prod", "mean", "std", "nansum", "nanmean", "nanvar", "any"]
        self.compare([f"groupby(z, [0, 1, 1, 0, 1], '{f}', 1)" for f in functions], rtol=1e-5)
        functions = ["sum", "prod", "mean", "var", "median", "nanmedian", "all", "any"]
        self.compare([f"groupby(g, [0, 3, 3, 0, 9, -5], '{f}', -1, 5)" for f in functions], rtol=1e-5)
        self.compare(["groupby(f + 1e4, b % 2, 'var', ddof=1)", "groupby(d, b % 9, 'nanmedian')"], rtol=1e-3)

    def test_an_empty_group_of_floats_is_nan(self) -> None:
        self.assert_reads("f.npy", np.float32([1, np.nan, 0]), "groupby(x[:3] * 0 + [0, 1, 0], [2, 0, 2], max).astype('f4')")

    def test_refusals(self) -> None:
        for program, word in {
            "bincount(x)": "negative",
            "bincount(x * 0.5)": "integers",
            "bincount(abs(x) << 50)": "limit",
            "groupby(x, x, 'max', size=99)": "empty",
            "groupby(x * 0.5, x, 'argmax', size=99)": "empty",
            "groupby(x, x[1:], 'sum')": "one label for each",
            "groupby(x, x, 'mode')": "nanmedian",
            "histogram(x / 0)": "not finite",
            "histogram(x, [3, 1])": "never fall",
            "histogram(x, 0)": "at least 1",
            "histogram(x.astype('f2'), 30000)": "too few values",
            "digitize(x, x)": "rise or fall",
            "unique(x * 1j)": "no order",
            "where(x, 1)": "both",
        }.items():
            with self.subTest(program):
                self.assertIn(word, self.submit("run", program, "x=i.npy", status=2))
