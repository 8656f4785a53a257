package main

import (
	"math"
	"slices"

	"outcore/chunk"
)

// The kernels here are exact. Their twins are the plain loops of the package elementwise.

func unary(name string, d chunk.DType, f func(a value) value) kernel {
	return kernel{name: name, result: d, args: []chunk.DType{d}, body: func(args []value) value { return f(args[0]) }}
}

func binary[B any](name string, d chunk.DType, f func(a value, b B) value) kernel {
	return kernel{name: name, result: d, args: []chunk.DType{d, d}, body: func(args []value) value { return f(args[0], any(args[1]).(B)) }}
}

func predicate(k kernel) kernel {
	k.result = chunk.Bool
	return k
}

func arithmetic() (all []kernel) {
	for _, d := range floatTypes {
		all = slices.Concat(all, numbers(d), comparisons(d), floats(d))
	}
	for _, d := range integerTypes {
		all = slices.Concat(all, numbers(d), comparisons(d), bitwise(d), integers(d))
		if d.Kind() == chunk.Unsigned {
			all = append(all, where(d))
		}
	}
	return slices.Concat(all, comparisons(chunk.Bool), bitwise(chunk.Bool), booleans(), complexes(), byConstant(chunk.Int64), byConstant(chunk.Uint64))
}

func numbers(d chunk.DType) []kernel {
	return []kernel{
		binary("add", d, value.add), binary("subtract", d, value.sub), binary("multiply", d, value.mul),
		unary("negative", d, value.neg), unary("abs", d, value.abs),
		unary("square", d, func(a value) value { return a.mul(a) }),
		unary("sign", d, func(a value) value {
			if d.Kind() == chunk.Unsigned {
				return a.atMost(1)
			}
			if !a.isFloat() {
				return a.atMost(1).atLeast(-1)
			}
			return a.isNaN().choose(a, a.equal(0).choose(0, a.sign().or(1.0)))
		}),
	}
}

func comparisons(d chunk.DType) []kernel {
	return []kernel{
		predicate(binary("equal", d, value.equal)), predicate(binary("not_equal", d, value.notEqual)),
		predicate(binary("less", d, value.less)), predicate(binary("less_equal", d, value.lessEqual)),
		predicate(binary("greater", d, value.greater)), predicate(binary("greater_equal", d, value.greaterEqual)),
	}
}

func floats(d chunk.DType) []kernel {
	return []kernel{
		binary("divide", d, value.div), unary("sqrt", d, value.sqrt),
		unary("floor", d, value.floor), unary("ceil", d, value.ceil), unary("trunc", d, value.trunc), unary("rint", d, value.rint),
		unary("fabs", d, value.abs), unary("reciprocal", d, func(a value) value { return a.like(1).div(a) }),
		binary("copysign", d, func(a, b value) value { return a.abs().or(b.sign()) }),
		predicate(unary("signbit", d, func(a value) value { return a.as(chunk.Signed).less(0) })),
		// Of two zeros, the negative one is the less.
		binary("maximum", d, func(a, b value) value { return a.isNaN().choose(a, a.equal(b).choose(a.and(b), b.atLeast(a))) }),
		binary("minimum", d, func(a, b value) value { return a.isNaN().choose(a, a.equal(b).choose(a.or(b), b.atMost(a))) }),
		binary("fmax", d, func(a, b value) value { return a.isNaN().choose(b, a.atLeast(b)) }),
		binary("fmin", d, func(a, b value) value { return a.isNaN().choose(b, a.atMost(b)) }),
		predicate(unary("isnan", d, value.isNaN)),
		predicate(unary("isinf", d, func(a value) value { return a.abs().equal(infinity) })),
		predicate(unary("isfinite", d, func(a value) value { return a.abs().less(infinity) })),
	}
}

var infinity = math.Inf(1)

func bitwise(d chunk.DType) []kernel {
	return []kernel{binary("bitwise_and", d, value.and), binary("bitwise_or", d, value.or), binary("bitwise_xor", d, value.xor)}
}

func booleans() (all []kernel) {
	for _, name := range []string{"add", "maximum", "fmax"} {
		all = append(all, binary(name, chunk.Bool, value.or))
	}
	for _, name := range []string{"multiply", "minimum", "fmin"} {
		all = append(all, binary(name, chunk.Bool, value.and))
	}
	return append(all, unary("invert", chunk.Bool, func(a value) value { return a.xor(1) }))
}

func integers(d chunk.DType) []kernel {
	shift := func(by func(a, count value) value) func(a, count value) value {
		return func(a, count value) value {
			bits := max(a.bits, 32)
			return by(a.resize(bits), count.resize(bits)).resize(a.bits)
		}
	}
	return []kernel{
		binary("maximum", d, value.atLeast), binary("minimum", d, value.atMost),
		binary("fmax", d, value.atLeast), binary("fmin", d, value.atMost),
		unary("invert", d, value.not), binary("power", d, smallPower),
		binary("left_shift", d, shift(value.shiftLeftBy)), binary("right_shift", d, shift(value.shiftRightBy)),
		binary("floor_divide", d, dividing(func(quotient, _, _ value) value { return quotient })),
		binary("remainder", d, dividing(func(quotient, a, b value) value { return quotient.mulFrom(b, a) })),
	}
}

// smallPower raises an integer to a power from 0 to 7, by squaring.
func smallPower(base, exponent value) value {
	leaveIf(exponent.and(^uint64(7)).notEqual(0), "")
	result := exponent.and(1).equal(0).choose(1, base)
	for _, bit := range []int{2, 4} {
		base = base.mul(base)
		result = exponent.and(bit).equal(0).choose(result, result.mul(base))
	}
	return result
}

// dividing divides integers as floats, which is exact while they are shorter than the mantissa. A divisor of 0 gives 0.
func dividing(result func(quotient, a, b value) value) func(a, b value) value {
	return func(a, b value) value {
		bits := 64
		if a.bits <= 16 {
			bits = 32
		} else if a.bits == 64 {
			leaveIf(a.fitsBits(50).and(b.fitsBits(50)).not(), "")
		}
		x, y := a.resize(bits).smallToFloat(), b.resize(bits).smallToFloat()
		return y.equal(0).choose(0, result(x.div(y).floor(), x, y)).smallToInteger().resize(a.bits)
	}
}

// byConstant divides integers of 64 bits by multiplying, as Granlund and Montgomery do. The arguments are the dividend,
// a divisor of at least 2, and the multiplier and the shift that go with it.
func byConstant(d chunk.DType) []kernel {
	quotient := func(args []value) value {
		unsigned := func(a value) value {
			high := mulHigh(a, args[2].unsigned())
			return a.sub(high).shiftRight(1).add(high).shiftRightBy(args[3])
		}
		if d == chunk.Uint64 {
			return unsigned(args[0])
		}
		flip := args[0].signs() // rounding down, ^a / b is ^(a / b)
		return unsigned(args[0].xor(flip).unsigned()).xor(flip)
	}
	remainder := func(args []value) value { return args[0].sub(quotient(args).mul(args[1])) }
	types := []chunk.DType{d, d, d, d}
	return []kernel{
		{name: "floor_divide_by_constant", result: d, args: types, body: quotient},
		{name: "remainder_by_constant", result: d, args: types, body: remainder},
	}
}

// mulHigh returns the high half of the 128-bit product.
func mulHigh(a, b value) value {
	aHigh, bHigh := a.shiftRight(32), b.shiftRight(32)
	first := aHigh.mulHalves(b).add(a.mulHalves(b).shiftRight(32))
	second := a.mulHalves(bHigh).add(first.and(1<<32 - 1))
	return aHigh.mulHalves(bHigh).add(first.shiftRight(32)).add(second.shiftRight(32))
}

// complexes takes a complex64 as one word, with the real part in its low half.
func complexes() []kernel {
	re := func(z value) value { return z.resize(32).float() }
	im := func(z value) value { return re(z.shiftRight(32)) }
	ofParts := func(name string, f func(z value) value) kernel {
		k := unary(name, chunk.Complex64, f)
		k.result = chunk.Float32
		return k
	}
	return []kernel{
		ofParts("real", re), ofParts("imag", im),
		ofParts("abs", func(z value) value { return canonical(hypot(re(z).resize(64), im(z).resize(64)).resize(32)) }),
		unary("conjugate", chunk.Complex64, func(z value) value { return z.xor(z.signBit()) }),
	}
}

func where(d chunk.DType) kernel {
	return kernel{name: "where", result: d, args: []chunk.DType{chunk.Bool, d, d}, body: func(args []value) value {
		return args[0].resize(bitsOf(d)).equal(0).choose(args[2], args[1])
	}}
}
