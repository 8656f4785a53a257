"""Fourier transforms, windows, gradients, products and statistics, beside NumPy's for the same text."""

import numpy as np
from harness import Programs, each

RNG = np.random.default_rng(0)


class SignalsTest(Programs):
    inputs = {
        "x": RNG.standard_normal((4, 5, 6)),
        "f": RNG.standard_normal((3, 58)).astype("f4"),
        "z": (RNG.standard_normal((3, 7)) + 1j * RNG.standard_normal((3, 7))).astype("c8"),
        "i": RNG.integers(-9, 9, (4, 4, 5), "i1"),
        "w": RNG.random(6) + 0.5,
        "gaps": np.array([[1, np.nan, 3], [np.nan, 2, -1]]),
    }

    def test_transforms(self):
        forms = ["({})", "({}, 9)", "({}, 4, 0, 'ortho')", "({}, 37, norm='forward')", "({}, 1)", "({}, 2)"]
        for names, arrays in {"fft ifft irfft hfft": "x f z i", "rfft ihfft": "x f i"}.items():
            self.compare(f"r = fft.{name}{form.format(x)}" for name in names.split() for form in forms for x in arrays.split())
        forms = ["(x)", "(f, (4, 9), (0, 1))", "(x, axes=(2, 0), norm='ortho')", "(i, (-1, 3), (1, 2))"]
        self.compare(f"r = fft.{name}{rank}{form}" for name in ("fft", "ifft", "rfft", "irfft") for rank in "2n" for form in forms)
        self.compare(
            "r = " + text
            for text in each("""
            fft.fftshift(x) | fft.ifftshift(x, 1) | fft.fftfreq(7) | fft.fftfreq(8, 0.1) | fft.rfftfreq(9, 2) | fft.fft(x[:0])
            hanning(7) | hamming(8) | blackman(9) | bartlett(6) | kaiser(12, 14) | hanning(1) | hamming(0) | i0(x * 9)""")
        )

    def test_gradient(self):
        self.compare(
            "r = " + text
            for text in each("""
            gradient(x)[1] | gradient(f, 0.5)[1] | gradient(i, axis=0) | gradient(x, 2, w.cumsum(), axis=(0, 2))[1] | gradient(z, axis=1)
            gradient(x, axis=-1, edge_order=2) | gradient(x, w.cumsum(), axis=2, edge_order=2) | gradient(x[:2], axis=0)
            gradient(w, [0, 1, 3, 4, 7, 9])""")
        )

    def test_products(self):
        self.compare(
            "r = " + text
            for text in each("""
            einsum('ijk,ijl->kl', x, x) | einsum('ijk', x) | einsum('kji', x) | einsum('ijk->', i) | einsum('iij->ij', i) | einsum('iij', i)
            einsum('...k,k', x, w) | einsum('i...,i...->...', x, x[:, :1]) | einsum('ij,kj,kl->il', f, f, z) | einsum('i,j', w, w)
            einsum(',i', 2, w)
            einsum('bij,bjk->bik', i, i.mT) | einsum('ij,ij->i', x[0], w[None]) | einsum('ij,kj', i[0] > 0, i[1] > 0) | einsum('aB->Ba', f)
            einsum('ij->j', i[0], dtype='f8') | einsum('ij,jk', x[0, :, :0], x[0, :0]) | tensordot(x, x[0])
            tensordot(x, x, ([2, 0], [2, 0]))
            tensordot(w, f, 0) | tensordot(x, i, (0, 1)) | outer(i[0], w) | inner(x, x[0]) | inner(2, w) | vdot(z, z[::-1])
            vecdot(z, z) | vecdot(i, i[0])
            vecdot(x, x, axis=0) | vecdot(i, i, dtype='i4') | diagonal(x) | diagonal(x, 2, 2, 0) | diagonal(x, -1, 1, 2)
            diagonal(x, 9) | x.trace(1)
            trace(i, dtype='f4') | diag(w, -2) | diag(w, 1) | diag(f, 50) | triu(x, 1) | tril(x, -2) | triu(w) | tril(i > 0, 99)""")
        )

    def test_statistics(self):
        self.compare(f"r = linalg.norm({x}, {order}, 1)" for x in "fzi" for order in (None, 0, 1, 2, 3, -1, 0.5, "inf", "-inf"))
        self.compare(f"r = linalg.norm(x, {order}, (2, 0), True)" for order in (None, "'fro'", 1, -1, "inf", "-inf"))
        self.compare(
            "r = " + text
            for text in each("""
            linalg.norm(x) | linalg.vector_norm(x, axis=(0, 1), ord=1) | linalg.matrix_norm(x) | ptp(x, 1) | ptp(i, keepdims=True)
            average(i)
            average(x, 2, w) | average(f, weights=f * f) | average(x, (2, 0), x[:, 0].T ** 2, keepdims=True) | average(x, -1, w, True)[1]
            average(i, 0, returned=True)[1] | cov(f) | cov(w) | cov(x[0], rowvar=False, ddof=0) | cov(z) | cov(w, w * w, bias=True)
            cov(f, dtype='f4')
            cov(x[0], fweights=arange(6), aweights=w) | cov(x[0], aweights=w) | cov(x[0], x[1], False) | cov(w, w[::-1], False)
            corrcoef(f)
            corrcoef(w) | corrcoef(z) | corrcoef(x[0], rowvar=False) | cumprod(i, 1) | cumprod(z) | x.cumprod(0) | cumprod(i, dtype='i2')
            nancumsum(gaps, 1) | nancumprod(gaps) | cumulative_sum(x, axis=1, include_initial=True)
            cumulative_prod(w, include_initial=True)
            cumprod(arange(300000.0) * 2)[-1]""")
        )

    def test_dtype_is_honoured(self):
        self.compare(
            "r = " + text
            for text in each("""
            add(i, 127, dtype='i4') | multiply(x, x, dtype='f4') | sqrt(abs(i), dtype='f8') | divide(i, 3, dtype='f4')
            less(x, 0, dtype=bool)
            matmul(i, i[0].T, dtype='i8') | clip(i, -1, 1, dtype='f4') | mean(x * 9, 0, 'i8') | nanmean(gaps, dtype='f4')
            sum(x * 9, dtype=int)
            var(f, dtype='f8') | abs(i, dtype='f4') | prod(i[0, 0], dtype='f2')""")
        )
