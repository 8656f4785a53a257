package main

import (
	"fmt"
	"math"

	"outcore/chunk"
	"outcore/internal/exec/kernel/maps/precise"
)

// functions returns the kernels whose twins are generated too.
func functions() (all []kernel) {
	for _, d := range floatTypes {
		all = append(all,
			unary("exp", d, exp), unary("exp2", d, exp2), unary("expm1", d, expm1), unary("cbrt", d, cbrt),
			unary("sinh", d, sinh), unary("cosh", d, cosh), unary("tanh", d, tanh),
			unary("arcsinh", d, arcsinh), unary("arccosh", d, arccosh), unary("arctanh", d, arctanh),
			unary("log", d, naturalLog), unary("log2", d, logTo(2)), unary("log10", d, logTo(10)), unary("log1p", d, log1p),
			binary("logaddexp", d, logAddExp), inFloat64(binary("power", d, power)),
			inFloat64(unary("sin", d, sin)), inFloat64(unary("cos", d, cos)), inFloat64(unary("tan", d, tan)),
			unary("arcsin", d, arcsin), unary("arccos", d, arccos), unary("arctan", d, arctan), binary("arctan2", d, arctan2),
			inFloat64(binary("hypot", d, hypot)),
			binary("floor_divide", d, floorDivide), inFloat64(binary("remainder", d, remainder)), inFloat64(binary("fmod", d, fmod)),
		)
	}
	for i, k := range all {
		all[i].body = func(args []value) value { return canonical(k.body(args)) }
	}
	return all
}

// canonical makes all NaNs one. Which NaN an operation gives depends on the order of its operands and on the processor.
func canonical(x value) value { return x.isNaN().choose(x.nan(), x) }

// inFloat64 makes a kernel of float32 compute in float64, to a few more digits than it keeps.
func inFloat64(k kernel) kernel {
	if body := k.body; k.result == chunk.Float32 {
		k.body = func(args []value) value {
			args[0].p.digits = 30
			for i := range args {
				args[i] = args[i].resize(64)
			}
			return body(args).resize(32)
		}
	}
	return k
}

// hasSpareDigits reports whether a is a float64 that stands for a float32, so that rounding errors do not matter.
func (a value) hasSpareDigits() bool { return a.bits == 64 && a.p.digits < 53 }

// mantissa returns the bits of a float's stored mantissa, and bias what is added to its exponent.
func (a value) mantissa() int { return map[int]int{32: 23, 64: 52}[a.bits] }
func (a value) bias() int     { return map[int]int{32: 127, 64: 1023}[a.bits] }

// shifter returns the number which, added to a small float, rounds it to an integer in the low bits of the sum.
func (a value) shifter() float64 { return math.Ldexp(1.5, a.mantissa()) }

// nan returns the bits of the NaN that NumPy calls nan.
func (a value) nan() uint64 { return a.encode(infinity) | 1<<(a.mantissa()-1) }

// roundProduct returns the integer nearest to a*b.
func (a value) roundProduct(b any) value { return a.mulAdd(b, a.shifter()).sub(a.shifter()) }

// parts returns a constant as a float of a's width, and what that leaves.
func (a value) parts(c precise.Real) (high, low precise.Real) {
	high = c.Round(a.mantissa() + 1)
	return high, c.Sub(high)
}

// orderedSum returns a + b and its rounding error, if a is zero or has an exponent at least as large as b's.
func orderedSum(a, b value) (sum, rest value) {
	sum = a.add(b)
	return sum, a.sub(sum).add(b)
}

// exactProduct returns a * b and its rounding error.
func exactProduct(a value, b any) (product, rest value) {
	product = a.mul(b)
	return product, a.mulSub(b, product)
}

func hypot(x, y value) value {
	x, y = x.abs(), y.abs()
	infinite := x.equal(infinity).or(y.equal(infinity))
	if x.hasSpareDigits() {
		return infinite.choose(infinity, x.mulAdd(x, y.mul(y)).sqrt())
	}
	larger := x.atLeast(y) // scaling keeps its square in range
	scale := larger.greater(0x1p400).choose(0x1p-600, larger.less(0x1p-400).choose(0x1p600, 1))
	x, y = x.mul(scale), y.mul(scale)
	return infinite.choose(infinity, x.mulAdd(x, y.mul(y)).sqrt().div(scale))
}

// quotient returns a/b rounded down, and whether it is too large to be sure of or b is infinite.
func quotient(a, b value) (q, rare value) {
	q = a.div(b).floor()
	rare = q.abs().greaterEqual(math.Ldexp(1, a.mantissa()-3)).or(b.abs().equal(infinity))
	roundedUp := q.mulFrom(b, a).xor(b.sign()).less(0)
	return roundedUp.choose(q.sub(1), q), rare
}

func floorDivide(a, b value) value {
	q, rare := quotient(a, b)
	leaveIf(rare, fmt.Sprintf("%s, _ = DivMod(%s, %s)", q.code, a.code, b.code))
	return q
}

func remainder(a, b value) value {
	q, rare := quotient(a, b)
	r := q.mulFrom(b, a)
	r = r.equal(0).choose(b.sign(), r)
	leaveIf(rare, fmt.Sprintf("_, %s = DivMod(%s, %s)", r.code, a.code, b.code))
	return r
}

func fmod(a, b value) value { return remainder(a.abs(), b.abs()).or(a.sign()) }
