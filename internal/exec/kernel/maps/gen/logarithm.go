package main

import (
	"math"

	"outcore/internal/exec/kernel/maps/precise"
)

// A number is split into 2^n (1+f), with 1+f within a factor of sqrt(2) of 1. For s = f/(2+f), the logarithm of 1+f is
// 2s + s^3 P(s^2), which is also f - s(f - s^2 P(s^2)).
var logTail = curve{0, 0.02944, func(z precise.Real) precise.Real {
	s := z.Sqrt()
	return precise.Log(one.Add(s).Div(one.Sub(s))).Sub(s.Scale(1)).Div(s.Mul(z))
}}

// splitNormal returns the n and f of a positive normal number.
func splitNormal(x value) (n, f value) {
	lowest := x.encode(math.Sqrt2 / 2)
	bits := x.unsigned().add(x.encode(1) - lowest)
	f = bits.and(uint64(1)<<x.mantissa() - 1).add(lowest).float().sub(1)
	return bits.shiftRight(x.mantissa()).or(x.shifter()).float().sub(x.shifter() + float64(x.bias())), f
}

// splitLog returns the n and f of any positive number.
func splitLog(x value) (n, f value) {
	subnormal := x.less(math.Ldexp(1, 1-x.bias()))
	n, f = splitNormal(subnormal.choose(x.mul(0x1p60), x))
	return subnormal.choose(n.sub(60), n), f
}

// logDeficit returns f - log(1+f).
func logDeficit(f value) value {
	s := f.div(f.add(2))
	z := s.mul(s)
	return s.mul(z.mulFrom(logTail.at(z, 8), f))
}

// addMultiple returns n*c + high + low as two parts. The product is with few enough of c's digits to be exact.
func addMultiple(n value, c precise.Real, high, low value) (sum, rest value) {
	short := c.Round(n.mantissa() - 11)
	sum = n.mulAdd(short, high)
	return sum, n.mulSub(short, sum).add(high).add(n.mulAdd(c.Sub(short), low))
}

// logSpecials returns the logarithm of x, given that of a positive and finite x.
func logSpecials(x, result value) value {
	special := x.equal(0).choose(-infinity, x.less(0).choose(x.nan(), x))
	return x.greater(0).and(x.less(infinity)).choose(result, special)
}

func naturalLog(x value) value {
	n, f := splitLog(x)
	sum, rest := addMultiple(n, precise.Ln2, f, logDeficit(f).neg())
	return logSpecials(x, sum.add(rest))
}

// logTo returns the logarithm to a base, which is exact for the base's powers.
func logTo(base float64) func(x value) value {
	factor := one.Div(precise.Log(precise.Of(base)))
	return func(x value) value {
		n, f := splitLog(x)
		factorHigh, factorLow := x.parts(factor)
		high, low := exactProduct(f, factorHigh)
		low = logDeficit(f).mulFrom(factorHigh, f.mulAdd(factorLow, low))
		sum, rest := addMultiple(n, precise.Ln2.Mul(factor).Round(128), high, low)
		return logSpecials(x, sum.add(rest))
	}
}

// log1p corrects the logarithm of 1+x for what that sum loses.
func log1p(x value) value {
	u := x.add(1)
	n, f := splitNormal(u)
	lost := x.sub(u.sub(1)).div(u)
	sum, rest := addMultiple(n, precise.Ln2, f, lost.sub(logDeficit(f)))
	return x.equal(0).choose(x, logSpecials(u, sum.add(rest)))
}

// log1pOrDouble returns log1p(t), where 1+t tends to 2x. For a large x, whose square may overflow, it uses that.
func log1pOrDouble(t, x value) value {
	large := x.greater(0x1p30)
	return log1p(large.choose(x.sub(1), t)).add(large.choose(math.Ln2, 0))
}

func arcsinh(x value) value {
	size := x.abs()
	t := size.mulAdd(size.div(size.mulAdd(size, 1).sqrt().add(1)), size)
	return log1pOrDouble(t, size).or(x.sign())
}

func arccosh(x value) value {
	u := x.sub(1)
	return x.less(1).choose(x.nan(), log1pOrDouble(u.add(u.mulAdd(u, u.add(u)).sqrt()), x))
}

// arctanh is half of log1p(2x + 2x^2/(1-x)).
func arctanh(x value) value {
	size := x.abs()
	twice := size.add(size)
	half := log1p(twice.mulAdd(size.div(size.from(1)), twice)).mul(0.5)
	return size.greater(1).choose(x.nan(), half.or(x.sign()))
}

// shortLog returns the logarithm of a float32 in float64, with the digits that a power of up to 2^150 needs.
func shortLog(x value) value {
	n, f := splitNormal(x)
	s := f.div(f.add(2))
	z := s.mul(s)
	return n.mulAdd(precise.Ln2, s.mul(z.mulAdd(logTail.at(z, 0.5), 2)))
}

// longLog returns the logarithm as two parts, which together have about 64 right bits.
func longLog(x value) (high, low value) {
	twoThirds := precise.Of(2).Div(precise.Of(3))
	beyondCube := curve{logTail.low, logTail.high, func(z precise.Real) precise.Real { return logTail.f(z).Sub(twoThirds).Div(z) }}
	n, f := splitLog(x)

	divisor, divisorLow := orderedSum(x.like(2), f)
	inverse := x.like(1).div(divisor)
	s := f.mul(inverse)
	sLow := s.mulFrom(divisorLow, s.mulFrom(divisor, f)).mul(inverse)

	z, zLow := exactProduct(s, s)
	sLow = sLow.mul(z.mulAdd(z, z).mulAdd(2, 2)) // times the derivative
	cube, cubeLow := exactProduct(z, s)
	cubeLow = zLow.mulAdd(s, cubeLow)

	thirdsHigh, thirdsLow := x.parts(twoThirds)
	p := beyondCube.at(z, 0.25)
	factor := z.mulAdd(p, thirdsHigh)
	factorLow := zLow.mulAdd(p, z.mulAdd(p, factor.from(thirdsHigh)).add(thirdsLow))
	tail, tailLow := exactProduct(cube, factor)
	tailLow = cube.mulAdd(factorLow, cubeLow.mulAdd(factor, tailLow))

	high, low = orderedSum(s.add(s), tail)
	return addMultiple(n, precise.Ln2, high, low.add(tailLow.add(sLow)))
}
