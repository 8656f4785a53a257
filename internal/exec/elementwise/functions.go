package elementwise

import (
	"errors"
	"math"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/maps"
)

// To add a function, add its kernel to the family of types that it applies to. Programs can then call it by that name,
// with broadcasting and NumPy's choice of type. A vector kernel of that name in the package maps takes its place.
var families = map[chunk.DType][]family{
	chunk.Bool: {booleans, comparisons[uint8]()},
	chunk.Int8: ofIntegers[int8](), chunk.Int16: ofIntegers[int16](), chunk.Int32: ofIntegers[int32](), chunk.Int64: ofIntegers[int64](),
	chunk.Uint8: ofIntegers[uint8](), chunk.Uint16: ofIntegers[uint16](), chunk.Uint32: ofIntegers[uint32](), chunk.Uint64: ofIntegers[uint64](),
	chunk.Float32: ofFloats[float32](), chunk.Float64: ofFloats[float64](),
	chunk.Complex64: {complexes[complex64, float32](), numbers[complex64]()}, chunk.Complex128: {complexes[complex128, float64](), numbers[complex128]()},
}

type family map[string]Kernel

// Find returns a function's kernel for arguments of one type.
func Find(name string, d chunk.DType) (Kernel, bool) { return findAt(cpu.Best(), name, d) }

func findAt(level cpu.Level, name string, d chunk.DType) (Kernel, bool) {
	for _, f := range families[d] {
		if k, ok := f[name]; ok {
			return k.vectorised(level, name, laneType(name, d)), true
		}
	}
	return Kernel{}, false
}

// laneType returns the type of a complex number's parts if the function treats each part alone, and else d.
func laneType(name string, d chunk.DType) chunk.DType {
	if d.Kind() == chunk.Complex && (name == "add" || name == "subtract" || name == "negative") {
		d, _ = chunk.DTypeOf(chunk.Float, d.Size()/2)
	}
	return d
}

// Arities returns the number of arguments of every function.
func Arities() map[string]int {
	arities := map[string]int{}
	for _, ofType := range families {
		for _, f := range ofType {
			for name, k := range f {
				arities[name] = k.arity
			}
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
	return []family{floats[T](), reals[T](), comparisons[T](), numbers[T]()}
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
	"imag": zeros[bool, bool](),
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
				d[i] = keepNaN(max(a[i], b[i]), a[i], b[i])
			}
		}),
		"minimum": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = keepNaN(min(a[i], b[i]), a[i], b[i])
			}
		}),
		"fmax":      Pairwise(func(a, b T) T { return choose(b > a || isNaN(a), b, a) }),
		"fmin":      Pairwise(func(a, b T) T { return choose(b < a || isNaN(a), b, a) }),
		"abs":       Each(func(a T) T { return choose(a < 0, -a, a) }),
		"sign":      Each(func(a T) T { return choose(isNaN(a), a, choose[T](a > 0, 1, 0)-choose[T](a < 0, 1, 0)) }),
		"isinf":     Each(func(a T) bool { return math.IsInf(float64(a), 0) }),
		"conjugate": same[T](), "real": same[T](),
		"imag": zeros[T, T](),
	}
}

// keepNaN returns the first NaN of a and b in place of the one that Go's min or max made of it.
func keepNaN[T comparable](result, a, b T) T {
	if isNaN(result) {
		return choose(isNaN(a), a, b)
	}
	return result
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
		"fmod":       Pairwise(func(a, b T) T { return a % choose(b == 0, 1, b) }),
		"reciprocal": Each(func(a T) T { return choose(a == 0, 0, 1/choose(a == 0, 1, a)) }),
		"isnan":      zeros[bool, T](), "isinf": zeros[bool, T](),
		"isfinite": unary(func(d []bool, _ []T) {
			d[0] = true
			for filled := 1; filled < len(d); filled *= 2 {
				copy(d[filled:], d[:filled])
			}
		}),
	}
}

// DivMod divides as Python and NumPy do: the quotient is rounded down, and the remainder has the sign of b.
func DivMod[T float](a, b T) (quotient, remainder T) { return maps.DivMod(a, b) }

// floats returns the exact functions of floats, and the elementary ones, whose Go is generated with their assembly.
func floats[T float]() family {
	one := func(f func(float64) float64) Kernel { return Each(func(a T) T { return T(f(float64(a))) }) }
	all := family{
		"divide": binary(func(d, a, b []T) {
			for i := range d {
				d[i] = a[i] / b[i]
			}
		}),
		"abs": one(math.Abs), "sqrt": one(math.Sqrt),
		"floor": one(math.Floor), "ceil": one(math.Ceil), "trunc": one(math.Trunc), "rint": one(math.RoundToEven),
		"i0":   one(besselI0),
		"fabs": one(math.Abs), "reciprocal": Each(func(a T) T { return 1 / a }), "signbit": Each(func(a T) bool { return math.Signbit(float64(a)) }),
		"copysign": Pairwise(func(a, b T) T { return T(math.Copysign(float64(a), float64(b))) }),
	}
	for _, twin := range maps.Twins() {
		if twin.Of == TypeOf[T]() {
			all[twin.Name] = Kernel{Result: twin.Of, arity: twin.Arity, run: twin.Run}
		}
	}
	return all
}

// besselI0 sums the power series of the modified Bessel function of order 0, whose terms are all positive.
func besselI0(x float64) float64 {
	sum, term := 1.0, 1.0
	for k := 1.0; term > sum*0x1p-54; k++ {
		term *= (x / (2 * k)) * (x / (2 * k))
		sum += term
	}
	return sum
}
