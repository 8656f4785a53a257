package elementwise

import (
	"errors"
	"maps"
	"math"
	"math/cmplx"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/kernel"
)

// To add a function, add its kernel to the family of types that it applies to. Programs can then call it by that name,
// with broadcasting and NumPy's choice of type.
var families = map[chunk.DType][]family{
	chunk.Bool: {booleans, comparisons[uint8]()},
	chunk.Int8: ofIntegers[int8](), chunk.Int16: ofIntegers[int16](), chunk.Int32: ofIntegers[int32](), chunk.Int64: ofIntegers[int64](),
	chunk.Uint8: ofIntegers[uint8](), chunk.Uint16: ofIntegers[uint16](), chunk.Uint32: ofIntegers[uint32](), chunk.Uint64: ofIntegers[uint64](),
	chunk.Float32: ofFloats[float32](), chunk.Float64: ofFloats[float64](),
	chunk.Complex64: {complexes[complex64, float32](), numbers[complex64]()}, chunk.Complex128: {complexes[complex128, float64](), numbers[complex128]()},
}

type family map[string]Kernel

// Find returns a function's kernel for arguments of one type.
func Find(name string, d chunk.DType) (Kernel, bool) {
	for _, f := range families[d] {
		if k, ok := f[name]; ok {
			return k, true
		}
	}
	return Kernel{}, false
}

// Arities returns the number of arguments of every function.
func Arities() map[string]int {
	arities := map[string]int{}
	for _, f := range slices.Concat(slices.Collect(maps.Values(families))...) {
		for name, k := range f {
			arities[name] = k.arity
		}
	}
	return arities
}

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float         interface{ float32 | float64 }
	complexNumber interface{ complex64 | complex128 }
)

func ofIntegers[T integer]() []family {
	return []family{integers[T](), reals[T](), comparisons[T](), numbers[T]()}
}

func ofFloats[T float]() []family {
	return []family{vectorised(floats[T]()), reals[T](), comparisons[T](), vectorised(numbers[T]())}
}

// vectorised puts a vector kernel in front of each Go kernel of floats that has one.
func vectorised(f family) family {
	for name, k := range f {
		if vector, rest := kernel.Arithmetic(name, k.Result.Size()), k.run; vector != nil {
			k.run = func(dst []byte, args [][]byte) {
				if n := vector(dst, args[0], args[1]); n < len(dst) {
					rest(dst[n:], [][]byte{args[0][n:], args[1][n:]})
				}
			}
			f[name] = k
		}
	}
	return f
}

// The kernels that cost little more than their memory traffic spell out their loops, as Go does not inline a function
// that is passed to one.

var booleans = family{
	"add": or, "maximum": or, "fmax": or, "bitwise_or": or, "multiply": and, "minimum": and, "fmin": and, "bitwise_and": and,
	"bitwise_xor": binary(func(d, a, b []bool) {
		for i := range d {
			d[i] = a[i] != b[i]
		}
	}),
	"invert": Each(func(a bool) bool { return !a }),
	"equal":  numbers[uint8]()["equal"], "not_equal": numbers[uint8]()["not_equal"],
	"abs": same[bool](), "floor": same[bool](), "ceil": same[bool](), "trunc": same[bool](), "real": same[bool](),
	"imag": Each(func(bool) bool { return false }),
}

var or, and = retyped(integers[uint8]()["bitwise_or"]), retyped(integers[uint8]()["bitwise_and"])

func retyped(k Kernel) Kernel {
	k.Result = chunk.Bool
	return k
}

func numbers[T integer | float | complexNumber]() family {
	return family{
		"add": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = a[i] + b[i]
			}
		}),
		"subtract": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = a[i] - b[i]
			}
		}),
		"multiply": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = a[i] * b[i]
			}
		}),
		"equal": binary(func(d []bool, a, b []T) {
			for i := range d {
				d[i] = a[i] == b[i]
			}
		}),
		"not_equal": binary(func(d []bool, a, b []T) {
			for i := range d {
				d[i] = a[i] != b[i]
			}
		}),
		"isnan": unary(func(d []bool, a []T) {
			for i := range d {
				d[i] = isNaN(a[i])
			}
		}),
		"isfinite": Each(func(a T) bool { return !isNaN(a - a) }),
		"negative": Each(func(a T) T { return -a }),
		"square":   Each(func(a T) T { return a * a }),
		"positive": same[T](),
	}
}

func isNaN[T comparable](x T) bool { return x != x } // only a NaN differs from itself

func comparisons[T integer | float]() family {
	less := binary(func(d []bool, a, b []T) {
		for i := range d {
			d[i] = a[i] < b[i]
		}
	})
	atMost := binary(func(d []bool, a, b []T) {
		for i := range d {
			d[i] = a[i] <= b[i]
		}
	})
	return family{"less": less, "less_equal": atMost, "greater": swapped(less), "greater_equal": swapped(atMost)}
}

func reals[T integer | float]() family {
	return family{
		"maximum": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = max(a[i], b[i])
			}
		}),
		"minimum": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = min(a[i], b[i])
			}
		}),
		"fmax":      Pairwise(func(a, b T) T { return choose(b > a || isNaN(a), b, a) }),
		"fmin":      Pairwise(func(a, b T) T { return choose(b < a || isNaN(a), b, a) }),
		"abs":       Each(func(a T) T { return choose(a < 0, -a, a) }),
		"sign":      Each(func(a T) T { return choose(isNaN(a), a, choose[T](a > 0, 1, 0)-choose[T](a < 0, 1, 0)) }),
		"isinf":     Each(func(a T) bool { return math.IsInf(float64(a), 0) }),
		"conjugate": same[T](), "real": same[T](),
		"imag": Each(func(T) T { return 0 }),
	}
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// ErrNegativePower is why integers cannot be raised to a negative power.
var ErrNegativePower = errors.New("integers cannot be raised to a negative integer power; use a float")

func integers[T integer]() family {
	divide := func(a, b T) (quotient, remainder T) {
		if b == 0 {
			return 0, 0
		} else if quotient, remainder = a/b, a%b; remainder != 0 && (remainder < 0) != (b < 0) {
			return quotient - 1, remainder + b
		}
		return quotient, remainder
	}
	return family{
		"bitwise_and": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = a[i] & b[i]
			}
		}),
		"bitwise_or": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = a[i] | b[i]
			}
		}),
		"bitwise_xor":  Pairwise(func(a, b T) T { return a ^ b }),
		"invert":       Each(func(a T) T { return ^a }),
		"left_shift":   Pairwise(func(a, b T) T { return a << uint64(b) }),
		"right_shift":  Pairwise(func(a, b T) T { return a >> uint64(b) }),
		"floor_divide": Pairwise(func(a, b T) T { quotient, _ := divide(a, b); return quotient }),
		"remainder":    Pairwise(func(a, b T) T { _, remainder := divide(a, b); return remainder }),
		"power": Pairwise(func(a, b T) T {
			if b < 0 {
				panic(domainError{ErrNegativePower})
			}
			result := T(1)
			for ; b > 0; a, b = a*a, b>>1 {
				result *= choose(b&1 == 1, a, 1)
			}
			return result
		}),
		"floor": same[T](), "ceil": same[T](), "trunc": same[T](),
	}
}

// DivMod divides as Python and NumPy do: the quotient is rounded down, and the remainder has the sign of b.
func DivMod[T float](a, b T) (quotient, remainder T) {
	if remainder = T(math.Mod(float64(a), float64(b))); b == 0 {
		return a / b, remainder
	}
	if quotient = (a - remainder) / b; remainder != 0 && (remainder < 0) != (b < 0) {
		quotient, remainder = quotient-1, remainder+b
	} else if remainder == 0 {
		remainder = T(math.Copysign(0, float64(b)))
	}
	if floor := T(math.Floor(float64(quotient))); quotient != 0 {
		return choose(quotient-floor > 0.5, floor+1, floor), remainder
	}
	return T(math.Copysign(0, float64(a/b))), remainder
}

func floats[T float]() family {
	one := func(f func(float64) float64) Kernel {
		return unary(func(d, a []T) {
			for i := range d {
				d[i] = T(f(float64(a[i])))
			}
		})
	}
	two := func(f func(a, b float64) float64) Kernel {
		return Pairwise(func(a, b T) T { return T(f(float64(a), float64(b))) })
	}
	return family{
		"divide": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = a[i] / b[i]
			}
		}),
		"floor_divide": Pairwise(func(a, b T) T { quotient, _ := DivMod(a, b); return quotient }),
		"remainder":    Pairwise(func(a, b T) T { _, remainder := DivMod(a, b); return remainder }),
		"abs":          one(math.Abs), "sqrt": one(math.Sqrt), "floor": one(math.Floor), "ceil": one(math.Ceil), "trunc": one(math.Trunc),
		"rint": one(math.RoundToEven), "exp": one(exp), "expm1": one(math.Expm1), "log": one(log), "log1p": one(math.Log1p),
		"log2": one(func(x float64) float64 { return choose(math.Abs(x-1) < 0.5, math.Log(x)/math.Ln2, math.Log2(x)) }),
		"sin":  one(math.Sin), "cos": one(math.Cos), "tan": one(math.Tan), "tanh": one(math.Tanh),
		"sinh":   one(func(x float64) float64 { return math.Copysign(beyond(x, math.Sinh), x) }),
		"cosh":   one(func(x float64) float64 { return beyond(x, math.Cosh) }),
		"arcsin": one(math.Asin), "arccos": one(math.Acos), "arctan": one(math.Atan),
		"power": two(math.Pow), "arctan2": two(math.Atan2), "hypot": two(math.Hypot),
		"logaddexp": two(func(a, b float64) float64 {
			return choose(a == b, a+math.Ln2, max(a, b)+math.Log1p(math.Exp(-math.Abs(a-b))))
		}),
	}
}

// Go's exponential overflows a little early, and its logarithm is wrong for subnormal numbers on amd64.

func exp(x float64) float64 {
	if x > 700 {
		return math.Exp(x-64) * math.Exp(64)
	}
	return math.Exp(x)
}

func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// beyond returns f(x), or for a large x the magnitude that both sinh and cosh have there.
func beyond(x float64, f func(float64) float64) float64 {
	if math.Abs(x) > 700 {
		return math.Exp(math.Abs(x)-64) * (math.Exp(64) / 2)
	}
	return f(x)
}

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
		"abs":    part(cmplx.Abs), "real": part(func(z complex128) float64 { return real(z) }), "imag": part(func(z complex128) float64 { return imag(z) }),
		"conjugate": one(cmplx.Conj), "sqrt": one(cmplx.Sqrt), "exp": one(cmplx.Exp), "log": one(cmplx.Log),
		"sin": one(cmplx.Sin), "cos": one(cmplx.Cos), "tan": one(cmplx.Tan), "sinh": one(cmplx.Sinh), "cosh": one(cmplx.Cosh),
		"arcsin": one(cmplx.Asin), "arccos": one(cmplx.Acos), "arctan": one(cmplx.Atan),
		"log2": one(func(z complex128) complex128 { return cmplx.Log(z) / math.Ln2 }),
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
