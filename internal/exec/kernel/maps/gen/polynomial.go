package main

import (
	"math"
	"slices"

	"outcore/internal/exec/kernel/maps/precise"
)

var one = precise.Of(1)

// curve is a function to approximate on an interval.
type curve struct {
	low, high float64
	f         func(x precise.Real) precise.Real
}

// at evaluates the shortest polynomial that is within some units of the program's last digit of the curve.
func (c curve) at(x value, units float64) value {
	coefficients := c.fit(math.Ldexp(units, -x.p.digits))
	sum := x.like(coefficients[len(coefficients)-1])
	for _, coefficient := range slices.Backward(coefficients[:len(coefficients)-1]) {
		sum = sum.mulAdd(x, coefficient)
	}
	return sum
}

// fit returns coefficients, lowest power first. A polynomial through Chebyshev's points errs most at the ends.
func (c curve) fit(tolerance float64) []precise.Real {
	for terms := 2; ; terms++ {
		coefficients, worst := c.interpolate(terms), 0.0
		for _, x := range []precise.Real{c.point(-1), c.point(1)} {
			sum := precise.Of(0)
			for _, coefficient := range slices.Backward(coefficients) {
				sum = sum.Mul(x).Add(coefficient)
			}
			worst = max(worst, math.Abs(sum.Sub(c.f(x)).Float()))
		}
		if worst <= tolerance {
			return coefficients
		}
	}
}

// point maps -1 to 1 onto the interval, and steps aside from 0, where the curves divide by zero.
func (c curve) point(t float64) precise.Real {
	low, high := precise.Of(c.low), precise.Of(c.high)
	return low.Add(high).Add(high.Sub(low).Mul(precise.Of(t + 0x1p-30))).Scale(-1)
}

// interpolate takes Newton's divided differences at Chebyshev's points, and multiplies them out.
func (c curve) interpolate(terms int) []precise.Real {
	xs, ys := make([]precise.Real, terms), make([]precise.Real, terms)
	for i := range xs {
		xs[i] = c.point(precise.Cos(precise.Pi.Mul(precise.Of((float64(i) + 0.5) / float64(terms)))).Float())
		ys[i] = c.f(xs[i])
	}
	for order := 1; order < terms; order++ {
		for i := terms - 1; i >= order; i-- {
			ys[i] = ys[i].Sub(ys[i-1]).Div(xs[i].Sub(xs[i-order]))
		}
	}
	for order := terms - 2; order >= 0; order-- {
		for i := order; i < terms-1; i++ {
			ys[i] = ys[i].Sub(xs[order].Mul(ys[i+1]))
		}
	}
	return ys
}

// oddTail returns the curve P for which f(x) = x + x^3 P(x^2), up to a limit of x.
func oddTail(f func(precise.Real) precise.Real, limit float64) curve {
	return curve{0, limit * limit, func(z precise.Real) precise.Real {
		x := z.Sqrt()
		return f(x).Sub(x).Div(x.Mul(z))
	}}
}
