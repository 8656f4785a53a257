package main

import (
	"fmt"
	"math"

	"outcore/internal/exec/kernel/maps/precise"
)

// hugeAngle is where reducing an angle by three parts of pi gives way to the twin's long multiplication.
const hugeAngle = 0x1p40

var (
	quarterTurn = precise.Pi.Scale(-1)

	// cosTail is the P for which cos(r) = 1 - r^2/2 + r^4 P(r^2), within an eighth of a turn.
	cosTail = curve{0, 0.618, func(z precise.Real) precise.Real {
		return precise.Cos(z.Sqrt()).Sub(one).Add(z.Scale(-1)).Div(z.Mul(z))
	}}
)

// pair is a number in two parts, of which low is the smaller.
type pair struct{ high, low value }

func (p pair) sum() value { return p.high.add(p.low) }

// reduceAngle returns a positive angle as a number of quarter turns, in the low bits of an integer, and the rest.
func reduceAngle(x value) (quarters value, r pair) {
	first, rest := x.parts(quarterTurn)
	second, third := x.parts(rest)
	n := x.roundProduct(2 / math.Pi)
	exact := n.mulFrom(first, x)
	product, productLow := exactProduct(n, second)
	r.high = exact.sub(product)
	taken := exact.sub(r.high) // either term may be the larger, so the error is found from both
	r.low = exact.sub(r.high.add(taken)).add(taken.sub(product))
	r.low = n.mulFrom(third, r.low.sub(productLow))
	leaveIf(x.greaterEqual(hugeAngle), fmt.Sprintf("%s, %s, %s = reduceHugeAngle(%s)", n.code, r.high.code, r.low.code, x.code))
	return n.add(x.shifter()).unsigned(), r
}

// sinAndCos takes an angle within an eighth of a turn.
func sinAndCos(r pair) (sin, cos pair) {
	z, zLow := exactProduct(r.high, r.high)
	cos.high = z.mulAdd(-0.5, 1)
	cos.low = r.high.mulFrom(r.low, zLow.mulAdd(-0.5, z.mulAdd(-0.5, cos.high.from(1))))
	cos.low = z.mul(z).mulAdd(cosTail.at(z, 0.1), cos.low)
	cube, cubeLow := exactProduct(z, r.high)
	low := r.high.mulAdd(zLow, cubeLow).mulAdd(-1.0/6, r.low.mul(cos.high))
	return pair{r.high, cube.mulAdd(oddTail(precise.Sin, 0.786).at(z, 0.1), low)}, cos
}

// sineAfter returns the sine of a positive angle and some more quarter turns.
func sineAfter(x value, more int) value {
	quarters, r := reduceAngle(x)
	if more != 0 {
		quarters = quarters.add(more)
	}
	sin, cos := sinAndCos(r)
	return quarters.and(1).equal(0).choose(sin.sum(), cos.sum()).xor(quarters.shiftLeft(x.bits - 2).sign())
}

// shortReduce returns x - n*period, to the digits of a float32.
func shortReduce(x, n value, period precise.Real) value {
	high, low := x.parts(period)
	return n.mulFrom(low, n.mulFrom(high, x))
}

// shortSine returns the sine of an angle within a quarter turn, negated if an integer is odd.
func shortSine(r, halfTurns value) value {
	z := r.mul(r)
	return r.mul(z.mulAdd(oddTail(precise.Sin, 1.572).at(z, 0.25), 1)).xor(halfTurns.shiftLeft(r.bits - 1))
}

// unlessHuge leaves the huge angles of a float32 function to the twin of float64.
func unlessHuge(x, result value, function string) value {
	result = result.resize(32)
	leaveIf(x.abs().greaterEqual(hugeAngle), fmt.Sprintf("return float32(%sFloat64(%s))", function, x.code))
	return result
}

func sin(x value) value {
	if !x.hasSpareDigits() {
		return sineAfter(x.abs(), 0).xor(x.sign())
	}
	shifted := x.mulAdd(1/math.Pi, x.shifter())
	return unlessHuge(x, shortSine(shortReduce(x, shifted.sub(x.shifter()), precise.Pi), shifted), "sin")
}

func cos(x value) value {
	if !x.hasSpareDigits() {
		return sineAfter(x.abs(), 1)
	}
	shifted := x.mulAdd(1/math.Pi, 0.5).add(x.shifter())
	return unlessHuge(x, shortSine(shortReduce(x, shifted.sub(x.shifter()).sub(0.5), precise.Pi), shifted), "cos")
}

func tan(x value) value {
	if x.hasSpareDigits() {
		return shortTan(x)
	}
	quarters, r := reduceAngle(x.abs())
	sin, cos := sinAndCos(r)
	sin.high, sin.low = orderedSum(sin.high, sin.low)
	cos.high, cos.low = orderedSum(cos.high, cos.low)
	even := quarters.and(1).equal(0)
	above := pair{even.choose(sin.high, cos.high), even.choose(sin.low, cos.low)}
	below := pair{even.choose(cos.high, sin.high), even.choose(cos.low, sin.low)}
	inverse := x.like(1).div(below.high)
	ratio := above.high.mul(inverse)
	missing := ratio.mulFrom(below.low, ratio.mulFrom(below.high, above.high).add(above.low))
	return missing.mulAdd(inverse, ratio).xor(quarters.shiftLeft(x.bits - 1)).xor(x.sign())
}

func shortTan(x value) value {
	shifted := x.mulAdd(2/math.Pi, x.shifter())
	r := shortReduce(x, shifted.sub(x.shifter()), quarterTurn)
	z := r.mul(r)
	sin := r.mul(z.mulAdd(oddTail(precise.Sin, 0.786).at(z, 1), 1))
	cos := z.mulAdd(z.mulAdd(cosTail.at(z, 2), -0.5), 1)
	even := shifted.unsigned().and(1).equal(0)
	return unlessHuge(x, even.choose(sin, cos).div(even.choose(cos, sin.neg())), "tan")
}

// fromQuarters returns some quarter turns, at most two, and an angle more.
func fromQuarters(quarters, angle value) value {
	high, low := angle.parts(quarterTurn)
	return quarters.mulAdd(high, quarters.mulAdd(low, angle))
}

// smallArcsin returns the inverse sine of |x| up to a half, and beyond that the inverse cosine of |x|, which is twice
// the inverse sine of sqrt((1-|x|)/2).
func smallArcsin(x value) (angle, beyond value) {
	size := x.abs()
	beyond = size.greater(0.5)
	z := beyond.choose(size.mulAdd(-0.5, 0.5), size.mul(size))
	s := beyond.choose(z.mul(4).sqrt(), size)
	return s.mul(z).mulAdd(oddTail(precise.Asin, 0.5).at(z, 0.5), s), beyond
}

func arcsin(x value) value {
	angle, beyond := smallArcsin(x)
	high, low := x.parts(quarterTurn)
	return beyond.choose(angle.from(high).add(low), angle).or(x.sign())
}

func arccos(x value) value {
	angle, beyond := smallArcsin(x)
	angle = angle.or(x.sign())
	return fromQuarters(beyond.choose(x.less(0).choose(2, 0), 1), beyond.choose(angle, angle.neg()))
}

// octant returns the inverse tangent of the lesser of two sizes over the greater, and whether y is the greater.
func octant(y, x value) (angle, steep value) {
	steep = y.greater(x)
	t := steep.choose(x, y).div(steep.choose(y, x))
	z := t.mul(t)
	angle = t.mul(z).mulAdd(oddTail(precise.Atan, 1).at(z, 0.25), t)
	return y.equal(x).choose(math.Pi/4, angle), steep
}

func arctan(x value) value {
	angle, steep := octant(x.abs(), x.like(1))
	return steep.choose(fromQuarters(x.like(1), angle.neg()), angle).or(x.sign())
}

func arctan2(y, x value) value {
	angle, steep := octant(y.abs(), x.abs())
	angle = y.equal(0).and(x.equal(0)).choose(0, angle).or(x.sign())
	level := x.sign().or(1.0).from(1) // no quarter turns to the right, and two to the left
	return fromQuarters(steep.choose(1, level), steep.choose(angle.neg(), angle)).or(y.sign())
}
