"""Indexing, assignment, pad's computed modes and the small functions, beside NumPy's for the same text."""

import numpy as np
from harness import Programs, each

RNG = np.random.default_rng(0)
INPUTS = {
    "x": RNG.integers(-50, 50, (4, 5, 6, 3)).astype("i2"),
    "f": RNG.standard_normal((3, 4)).astype("f4"),
    "odd": np.array([np.nan, np.inf, -np.inf, -0.0, 0.0, 1.5, -2.0]),
    "z": np.array([1 + 2j, complex(np.nan, np.inf), -3, 0.5j], "c8"),
    "i": np.array([[0, -1], [2, 0]]),
    "m": RNG.random((5, 6)) < 0.4,
}
KEYS = """i, i | i, :, i | :, i, i | :, i, :, 1 | 1, :, i | 1, i | ..., i, [0, 2] | i, ..., i | None, i, None, i[0] | [3], [4], [5], [2]
:, m | 1, m | [0], m | :, m, 2 | :, m, [1] | 2, ::-1, m[0] | ..., m[0], : | m[:4, 0], :, 0 | x > 0 | x[..., 0] > 0 | x > 99
[], [] | [[0], [1]], 1:4, [[2, 2, 3]] | 1:3 | ::-2, 4, 1::4 | ..., None, 0 | 1, 2, 3, 0 | 5:2 | ... | [1, 1, 0, 1] | array(2), i"""


class IndexingTest(Programs):
    inputs = INPUTS

    def test_index_arrays(self):
        self.compare(f"r = x[{key}]" for key in each(KEYS))

    def test_assignment(self):
        forms = ["r[{}] = 7.9", "r[{0}] = arange(x[{0}].size).reshape(x[{0}].shape)", "r[{}] += 3", "r[{0}] = x[{0}][None] * 0.5"]
        keys = each(KEYS)
        self.compare("r = x.copy(); " + form.format(key) for form in forms[:3] for key in keys)
        self.compare("r = x.copy(); " + forms[3].format(key) for key in keys if "x >" not in key and key != "1, 2, 3, 0")
        self.compare(
            "r = x.copy(); " + text
            for text in each("""
            r[:, m] = [1, 2, 3] | r[:, m] = arange(4)[:, None, None] | r[0, :, m[0]] = arange(5)[:, None] | r[0], r[1] = 1, 2
            r *= 2 | r //= x[0] * 0 + 3 | r += array(40000) | r[1:] -= r[:-1] | r[r < 0] *= -1""")
        )

    def test_computed_pads(self):
        widths = ["2", "((0, 9), (13, 1))"]
        arguments = [
            "'linear_ramp'",
            "'linear_ramp', end_values=(5, -7)",
            "'reflect', reflect_type='odd'",
            "'symmetric', reflect_type='odd'",
        ]
        arguments += [
            f"{mode!r}, stat_length={n}" for mode in ("maximum", "minimum", "mean", "median") for n in (None, 2, ((1, 9), (3, 2)))
        ]
        inputs = ["f", "x[0, 0]", "x[0, :1, 0]", "abs(x[1, 1]).astype('u1')"]
        self.compare(f"r = pad({x}, {width}, {rest})" for x in inputs for width in widths for rest in arguments)

    def test_small_functions(self):
        self.compare(
            "r = " + text
            for text in each("""
            linspace(0, 1) | linspace(-3, 8, 7, dtype='i4') | linspace(2, 2, 3) | linspace(0, 1, 1) | linspace(0, 1, 0)
            linspace(0, 1j, 4, False)
            linspace(f[0], 3, 5, axis=-1) | linspace([0, 1], [[1], [1]], 3) | linspace(0, 9, 4, retstep=True)[1] | eye(3)
            eye(2, 5, -1, 'i1')
            eye(3, k=99) | identity(2, bool) | meshgrid(i, f[0], [1])[0] | meshgrid(i[0], f[0], indexing='ij')[1]
            meshgrid(i, f, sparse=True)[1]
            vstack([f[0], f]) | hstack([f, f * 2]) | hstack([1, f[0]]) | dstack([f, f]) | column_stack([f[:, 0], f]) | atleast_3d(f[0])
            atleast_2d(3)
            append(f, 1) | append(f, f[:1], 0) | unstack(x, axis=2)[4] | broadcast_arrays(f[0], f[:, :1])[1]
            array(broadcast_shapes((3, 1), 4))
            x.mT | matrix_transpose(f) | diff(f, prepend=0) | diff(x, 2, 0, append=x[:1]) | f.view('u1') | f.view('c8')
            x[..., :2].copy().view('f4')
            f.view('i2')[:, 1::3] | z[[0, 2]].view('f4') | array(1.0).view('i8') | nan_to_num(odd)
            nan_to_num(odd.astype('f2'), nan=1, neginf=-2)
            nan_to_num(z) | nan_to_num(x) | deg2rad(x) | degrees(f) | rad2deg(x.astype('i1')) | angle(z) | angle(odd, deg=True) | angle(m)
            asinh(odd) | acosh(f) | atanh(f) | arcsinh(z[[0, 2]]) | acos(f) | atan2(f, 2) | cbrt(odd) | exp2(f) | fabs(x) | fmod(x, -7)
            fmod(odd, 1)
            reciprocal(odd) | reciprocal(x * 2 + 1) | signbit(odd[1:]) | signbit(x) | copysign(2, odd[1:]) | bitwise_invert(x)
            bitwise_left_shift(x, 2)
            nextafter(odd, odd[:, None]).view('i8')[1:, 1:] | nextafter(f.astype('f2'), 9).view('i2') | finfo('f4').eps | finfo(z.dtype).max
            finfo('f2').smallest_subnormal | iinfo(x.dtype).min | zeros(1, result_type(x, 'f2', 1j)) | can_cast('i8', 'f4', 'same_kind')
            can_cast('i2', 'u8') | isdtype(f.dtype, ('bool', 'real floating')) | empty_like(x).shape
            quantile([1, 2, inf], 1) | quantile([3, 2**60 + 1], [0, 1]) | quantile(f, [0, 1], 1)
            percentile([2**60, 2**60 + 1001], 50) - 2**60""")
        )
