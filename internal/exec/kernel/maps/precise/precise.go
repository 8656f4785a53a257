// Package precise computes elementary functions slowly, to far more digits than a float64 has. The generator fits its
// polynomials to them, and the tests measure the kernels' errors against them.
package precise

import (
	"math"
	"math/big"
)

const (
	digits = 192  // bits in a Real
	piBits = 1400 // enough to reduce the largest float64 to a fraction of a turn
)

// Real is a finite number. Its methods leave it unchanged.
type Real struct{ f *big.Float }

func blank() *big.Float { return new(big.Float).SetPrec(digits) }

// Of returns x exactly.
func Of(x float64) Real { return Real{blank().SetFloat64(x)} }

// Add returns x + y.
func (x Real) Add(y Real) Real { return Real{blank().Add(x.f, y.f)} }

// Sub returns x - y.
func (x Real) Sub(y Real) Real { return Real{blank().Sub(x.f, y.f)} }

// Mul returns x * y.
func (x Real) Mul(y Real) Real { return Real{blank().Mul(x.f, y.f)} }

// Div returns x / y.
func (x Real) Div(y Real) Real { return Real{blank().Quo(x.f, y.f)} }

// Neg returns -x.
func (x Real) Neg() Real { return Real{blank().Neg(x.f)} }

// Sqrt returns the square root of x.
func (x Real) Sqrt() Real { return Real{blank().Sqrt(x.f)} }

// Scale returns x * 2^n.
func (x Real) Scale(n int) Real { return Real{blank().SetMantExp(x.f, n)} }

// Exponent returns the n for which |x| is at least 2^(n-1) and less than 2^n.
func (x Real) Exponent() int { return x.f.MantExp(nil) }

// Round returns x to a number of significant bits.
func (x Real) Round(bits int) Real { return Real{blank().Set(x.f).SetPrec(uint(bits))} }

// Float returns the nearest float64.
func (x Real) Float() float64 {
	f, _ := x.f.Float64()
	return f
}

var (
	one = Of(1)
	pi  = gaussLegendre()

	// Pi is half a turn.
	Pi = Real{blank().Set(pi)}
	// Ln2 is the natural logarithm of 2.
	Ln2 = oddSeries(one.Div(Of(3)), 1).Scale(1)
)

// gaussLegendre computes pi by the arithmetic-geometric mean, which doubles the correct digits with each round.
func gaussLegendre() *big.Float {
	long := func() *big.Float { return new(big.Float).SetPrec(piBits) }
	a, b, t := long().SetInt64(1), long().Sqrt(big.NewFloat(0.5)), long().SetFloat64(0.25)
	for round := range 10 {
		mean := long().SetMantExp(long().Add(a, b), -1)
		step := long().Sub(a, mean)
		t.Sub(t, long().SetMantExp(long().Mul(step, step), round))
		a, b = mean, long().Sqrt(long().Mul(a, b))
	}
	return long().Quo(long().Mul(a, a), t)
}

// TwoOverPi returns the first words of 64 bits after the binary point of 2/pi.
func TwoOverPi(words int) []uint64 {
	ratio := new(big.Float).SetPrec(piBits).Quo(big.NewFloat(2), pi)
	whole, _ := ratio.SetMantExp(ratio, 64*words).Int(nil)
	all := make([]uint64, words)
	for i := range all {
		all[i] = new(big.Int).And(new(big.Int).Rsh(whole, uint(64*(words-1-i))), new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	}
	return all
}

// series sums the terms first, first*ratio(1), first*ratio(1)*ratio(2) and so on, until they no longer count.
func series(first Real, ratio func(n float64) Real) Real {
	sum, term := first, first
	for n := 1.0; term.f.Sign() != 0 && term.Exponent() > sum.Exponent()-digits; n++ {
		term = term.Mul(ratio(n))
		sum = sum.Add(term)
	}
	return sum
}

// oddSeries returns the inverse hyperbolic tangent of a small x for a sign of 1, and its inverse tangent for -1.
func oddSeries(x Real, sign float64) Real {
	square := x.Mul(x)
	return series(x, func(n float64) Real { return square.Mul(Of(sign * (2*n - 1))).Div(Of(2*n + 1)) })
}

// Expm1 returns e^x - 1.
func Expm1(x Real) Real {
	if math.Abs(x.Float()) > 0.5 {
		return Exp(x).Sub(one)
	}
	return series(x, func(n float64) Real { return x.Div(Of(n + 1)) })
}

// Exp returns e^x.
func Exp(x Real) Real {
	n := math.Round(x.Float() / math.Ln2)
	return Expm1(x.Sub(Ln2.Mul(Of(n)))).Add(one).Scale(int(n))
}

// Log1p returns the natural logarithm of 1 + x.
func Log1p(x Real) Real {
	if math.Abs(x.Float()) > 0.5 {
		return Log(x.Add(one))
	}
	return oddSeries(x.Div(x.Add(Of(2))), 1).Scale(1)
}

// Log returns the natural logarithm of x.
func Log(x Real) Real {
	n := x.Mul(Of(math.Sqrt2)).Exponent() - 1
	return Log1p(x.Scale(-n).Sub(one)).Add(Ln2.Mul(Of(float64(n))))
}

// Sin returns the sine of x.
func Sin(x Real) Real { return sine(x.f) }

// Cos returns the cosine of x.
func Cos(x Real) Real {
	quarterTurn := new(big.Float).SetMantExp(pi, -1)
	return sine(quarterTurn.Add(quarterTurn, x.f))
}

func sine(x *big.Float) Real {
	long := new(big.Float).SetPrec(piBits)
	halfTurns, _ := long.Quo(x, pi).Int(nil)
	r := Real{blank().Sub(x, long.Mul(long.SetInt(halfTurns), pi))}
	if halfTurns.Bit(0) == 1 {
		r = r.Neg()
	}
	square := r.Mul(r)
	return series(r, func(n float64) Real { return square.Div(Of(-2 * n * (2*n + 1))) })
}

// Atan returns the inverse tangent of x.
func Atan(x Real) Real {
	if math.Abs(x.Float()) > 0.25 { // halve the angle
		return Atan(x.Div(one.Add(one.Add(x.Mul(x)).Sqrt()))).Scale(1)
	}
	return oddSeries(x, -1)
}

// Asin returns the inverse sine of x.
func Asin(x Real) Real { return Atan(x.Div(one.Add(one.Sub(x.Mul(x)).Sqrt()))).Scale(1) }
