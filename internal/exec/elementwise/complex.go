package elementwise

import (
	"math"
	"math/cmplx"

	"outcore/chunk"
)

func complexes[T complexNumber, F float]() family {
	one := func(f func(complex128) complex128) Kernel { return Each(func(a T) T { return T(f(complex128(a))) }) }
	part := func(f func(complex128) float64) Kernel { return Each(func(a T) F { return F(f(complex128(a))) }) }
	// Complex numbers are ordered by their real parts, and then by their imaginary ones.
	before := func(x, y T) bool {
		a, b := complex128(x), complex128(y)
		return !isNaN(a) && !isNaN(b) && (real(a) < real(b) || real(a) == real(b) && imag(a) < imag(b))
	}
	less, atMost := Pairwise(before), Pairwise(func(a, b T) bool { return before(a, b) || a == b })
	return family{
		"divide": Pairwise(func(a, b T) T { return a / b }),
		"power":  Pairwise(func(a, b T) T { return T(ComplexPower(complex128(a), complex128(b))) }),
		"abs":    magnitudes[T, F](), "real": part(func(z complex128) float64 { return real(z) }), "imag": part(func(z complex128) float64 { return imag(z) }),
		"conjugate": one(cmplx.Conj), "sqrt": one(cmplx.Sqrt), "exp": one(cmplx.Exp), "log": one(cmplx.Log),
		"sin": one(cmplx.Sin), "cos": one(cmplx.Cos), "tan": one(cmplx.Tan), "sinh": one(cmplx.Sinh), "cosh": one(cmplx.Cosh),
		"arcsin": one(cmplx.Asin), "arccos": one(cmplx.Acos), "arctan": one(cmplx.Atan),
		"arcsinh": one(cmplx.Asinh), "arccosh": one(cmplx.Acosh), "arctanh": one(cmplx.Atanh), "reciprocal": Each(func(a T) T { return 1 / a }),
		"log2": one(func(z complex128) complex128 { return cmplx.Log(z) / math.Ln2 }), "log10": one(cmplx.Log10),
		"tanh": one(func(z complex128) complex128 {
			return choose(math.Abs(real(z)) > 300, complex(math.Copysign(1, real(z)), 0), cmplx.Tanh(z))
		}),
		"log1p": one(func(z complex128) complex128 { return cmplx.Log(1 + z) }),
		"expm1": one(func(z complex128) complex128 {
			half := math.Sin(imag(z) / 2)
			return complex(math.Expm1(real(z))*math.Cos(imag(z))-2*half*half, math.Exp(real(z))*math.Sin(imag(z)))
		}),
		"rint":  one(func(z complex128) complex128 { return complex(math.RoundToEven(real(z)), math.RoundToEven(imag(z))) }),
		"sign":  one(func(z complex128) complex128 { return choose(z == 0, 0, z/complex(cmplx.Abs(z), 0)) }),
		"isinf": Each(func(a T) bool { return cmplx.IsInf(complex128(a)) }),
		"less":  less, "less_equal": atMost, "greater": swapped(less), "greater_equal": swapped(atMost),
		"maximum": Pairwise(func(a, b T) T { return choose(before(a, b) || isNaN(b) && !isNaN(a), b, a) }),
		"minimum": Pairwise(func(a, b T) T { return choose(before(b, a) || isNaN(b) && !isNaN(a), b, a) }),
		"fmax":    Pairwise(func(a, b T) T { return choose(before(a, b) || isNaN(a), b, a) }),
		"fmin":    Pairwise(func(a, b T) T { return choose(before(b, a) || isNaN(a), b, a) }),
	}
}

// ComplexPower raises a to b, by multiplying where b is a small whole number, which keeps exact results exact.
func ComplexPower(a, b complex128) complex128 {
	n := int(real(b))
	if b != complex(float64(n), 0) || n < -99 || n > 99 {
		return choose(a == 0 && !(real(b) > 0), cmplx.NaN(), cmplx.Exp(b*cmplx.Log(a)))
	}
	result := complex(1, 0)
	for range max(n, -n) {
		result *= a
	}
	return choose(n < 0, 1/result, result)
}

// magnitudes returns the kernel of abs. The squares of float32 parts fit a float64, and so need none of a hypot's care.
func magnitudes[T complexNumber, F float]() Kernel {
	if TypeOf[F]() != chunk.Float32 {
		return Each(func(a T) F { return F(cmplx.Abs(complex128(a))) })
	}
	return unary(func(d []float32, a []complex64) {
		for i, z := range a[:len(d)] {
			re, im := float64(real(z)), float64(imag(z))
			if d[i] = float32(math.Sqrt(re*re + im*im)); isNaN(d[i]) {
				d[i] = float32(math.Hypot(re, im)) // an infinite part wins over a NaN
			}
		}
	})
}
