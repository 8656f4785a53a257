package main

import (
	"math"

	"outcore/internal/exec/kernel/maps/precise"
)

// expTail is the P for which e^r = 1 + r + r^2 P(r), where r is at most half of ln 2.
var expTail = curve{-0.3467, 0.3467, func(r precise.Real) precise.Real { return precise.Expm1(r).Sub(r).Div(r.Mul(r)) }}

// logOfPower returns the x for which e^x is 2^n.
func logOfPower(n float64) float64 { return n * math.Ln2 }

// powerOfTwo returns 2^(n+offset), which must be a normal number.
func powerOfTwo(n value, offset int) value {
	return n.add(n.shifter() + float64(n.bias()+offset)).shiftLeft(n.mantissa())
}

// scale returns x * 2^n for an x near 1. It rounds once, whether that overflows or is subnormal.
func scale(x, n value) value {
	if x.avx512() {
		return x.arithmetic("SCALEF", "", n)
	}
	if x.hasSpareDigits() {
		return x.mul(powerOfTwo(n, 0))
	}
	half := n.mulAdd(0.5, n.shifter()+float64(n.bias())).unsigned()
	rest := n.add(n.shifter() + float64(2*n.bias())).unsigned().sub(half)
	return x.mul(half.shiftLeft(n.mantissa())).mul(rest.shiftLeft(n.mantissa()))
}

// splitExp returns the n and r for which e^x = 2^n e^r. The r is exact but for what n times ln2Rest takes from it.
func splitExp(x value) (n, r value, ln2Rest precise.Real) {
	high, low := x.parts(precise.Ln2)
	n = x.roundProduct(math.Log2E)
	return n, n.mulFrom(high, x), low
}

// expParts returns the m and n for which e^x = m 2^n.
func expParts(x value) (m, n value) {
	n, r, ln2Rest := splitExp(x)
	if !x.hasSpareDigits() {
		r = n.mulFrom(ln2Rest, r)
	}
	return expTail.at(r, 1.25).mulAdd(r, 1).mulAdd(r, 1), n
}

// withinExpRange applies an exponential to x where that is neither sure to overflow nor to vanish. Some processors
// take a hundred cycles over each product that underflows.
func withinExpRange(x value, f func(x value) value) value {
	lowest, highest := logOfPower(float64(-x.bias()-x.mantissa()-1)), logOfPower(float64(x.bias()+2))
	if x.hasSpareDigits() {
		return f(x.atLeast(-200).atMost(200))
	}
	vanishes := x.less(lowest)
	return vanishes.choose(0, f(vanishes.choose(0, x.atMost(highest))))
}

func exp(x value) value {
	return withinExpRange(x, func(x value) value { return scale(expParts(x)) })
}

func exp2(x value) value {
	slope := curve{-0.5, 0.5, func(r precise.Real) precise.Real { return precise.Expm1(r.Mul(precise.Ln2)).Div(r) }}
	vanishes := x.less(-x.bias() - x.mantissa())
	x = vanishes.choose(0, x.atMost(x.bias()+2))
	n := x.rint()
	r := x.sub(n)
	return vanishes.choose(0, scale(slope.at(r, 0.25).mulAdd(r, 1), n))
}

// cbrt takes one of Newton's steps from exp(log(x)/3). A tiny x is scaled up first, so that the step does not underflow.
func cbrt(x value) value {
	size := x.abs()
	tiny := size.less(0x1p-60)
	size = tiny.choose(size.mul(math.Ldexp(1, 3*x.mantissa())), size)
	root := exp(naturalLog(size).mul(1.0 / 3))
	square, squareLow := exactProduct(root, root)
	root = root.add(squareLow.mulFrom(root, square.mulFrom(root, size)).div(square.mul(3)))
	root = tiny.choose(root.mul(math.Ldexp(1, -x.mantissa())), root)
	return size.equal(0).or(size.equal(infinity)).choose(x, root.or(x.sign()))
}

// scaledExpm1 returns (e^x - 1) / 2^shift. The shift puts off overflow.
func scaledExpm1(x value, shift int) value {
	n, high, ln2Rest := splitExp(x)
	low := n.mul(ln2Rest.Neg())
	r := high.add(low)
	tail := r.mul(r).mulAdd(expTail.at(r, 0.25), low)
	power := powerOfTwo(n, -shift)
	return power.mulAdd(tail, power.mulAdd(high, power.sub(math.Ldexp(1, -shift))))
}

// keepTiny returns x where that is so small that a function which starts as x does has not left it.
func keepTiny(x, result value) value {
	return x.abs().less(math.Ldexp(1, -x.mantissa()-2)).choose(x, result)
}

// saturation is an x beyond which e^x and 1 no longer show in each other's digits.
func (a value) saturation() float64 { return logOfPower(float64(a.mantissa() + 4)) }

func expm1(x value) value {
	half := scaledExpm1(x.atLeast(-x.saturation()).atMost(logOfPower(float64(x.bias())+1.25)), 1)
	return keepTiny(x, half.add(half))
}

// sinh is (e + e/(e+1)) / 2, where e is expm1.
func sinh(x value) value {
	quarter := scaledExpm1(x.abs().atMost(logOfPower(float64(x.bias())+2.25)), 2)
	ratio := quarter.div(quarter.add(0.25))
	return keepTiny(x, quarter.mulAdd(2, ratio.mul(0.5)).or(x.sign()))
}

func cosh(x value) value {
	m, n := expParts(x.abs().atMost(logOfPower(float64(x.bias() + 3))))
	half := scale(m, n.sub(1))
	return half.add(x.like(0.25).div(half.atMost(0x1p60)))
}

// tanh is e / (e+2), where e is expm1 of 2x.
func tanh(x value) value {
	size := x.abs()
	e := scaledExpm1(size.add(size).atMost(x.saturation()), 0)
	return e.div(e.add(2)).or(x.sign())
}

func logAddExp(a, b value) value {
	gap := a.equal(b).choose(0, a.sub(b).abs()) // two equal infinities have no difference
	return a.atLeast(b).add(log1p(exp(gap.neg())))
}

func power(x, y value) value {
	size := x.abs()
	var result value
	if x.hasSpareDigits() {
		result = exp(y.mul(logSpecials(size, shortLog(size))))
	} else {
		high, low := longLog(size)
		product, rest := exactProduct(y, logSpecials(size, high))
		result = longExp(product, product.abs().less(1000).choose(y.mulAdd(low, rest), 0))
	}
	isOne := y.equal(0).or(x.equal(1)).or(x.equal(-1).and(y.equal(y)))
	result = isOne.choose(1, result)
	half := y.mul(0.5)
	isFraction := y.rint().notEqual(y)
	result = isFraction.or(half.rint().equal(half)).choose(result, result.or(x.sign()))
	return isFraction.and(x.less(0)).and(x.greater(-infinity)).choose(x.nan(), result)
}

// longExp returns e^(x+low), so nearly rounded right that a result which a float holds is exact.
func longExp(x, low value) value {
	return withinExpRange(x, func(x value) value {
		n, high, ln2Rest := splitExp(x)
		low := n.mulFrom(ln2Rest, low)
		r := high.add(low)
		sum, rest := orderedSum(x.like(1), high)
		return scale(sum.add(r.mul(r).mulAdd(expTail.at(r, 0.25), rest.add(low))), n)
	})
}
