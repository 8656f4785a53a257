package maps

import (
	"math"
	"math/bits"
	"unsafe"

	"outcore/chunk"
)

// Twin is the Go form of an elementary function of floats. It rounds at the same steps as the vector kernels.
type Twin struct {
	Name  string
	Of    chunk.DType
	Arity int
	Run   Func
}

// Twins returns the elementary functions of float32 and float64.
func Twins() []Twin { return twins }

type float interface{ float32 | float64 }

func elements[T any](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(start(data)), len(data)/int(unsafe.Sizeof(element)))
}

func each[T float](f func(T) T) Func {
	return func(dst []byte, args [][]byte) {
		d, a := elements[T](dst), elements[T](args[0])
		for i := range d {
			d[i] = f(a[i])
		}
	}
}

func pairwise[T float](f func(a, b T) T) Func {
	return func(dst []byte, args [][]byte) {
		d, a, b := elements[T](dst), elements[T](args[0]), elements[T](args[1])
		for i := range d {
			d[i] = f(a[i], b[i])
		}
	}
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func fma64(a, b, c float64) float64 { return math.FMA(a, b, c) }

// reduceHugeAngle returns an angle of at least 2^12 as some quarter turns, modulo 4, and the rest in two parts. As Payne
// and Hanek do, it multiplies by only those digits of 2/pi that give neither whole turns nor too little to matter.
func reduceHugeAngle(x float64) (quarters, high, low float64) {
	if math.IsInf(x, 0) {
		return 0, math.NaN(), 0
	}
	fraction, exponent := math.Frexp(x)
	mantissa := uint64(fraction * (1 << 53))
	first := exponent - 53 + 62 // the bit of twoOverPi that makes the mantissa's last bit two quarter turns
	digits := func(i int) uint64 {
		return twoOverPi[first/64+i]<<(first%64) | twoOverPi[first/64+i+1]>>(64-first%64)
	}
	carried, bottom := bits.Mul64(mantissa, digits(2))
	top, middle := bits.Mul64(mantissa, digits(1))
	middle, carry := bits.Add64(middle, carried, 0)
	top += mantissa*digits(0) + carry

	quarters = float64((top + 1<<61) >> 62)
	top, middle = top<<2|middle>>62, middle<<2|bottom>>62
	unit := 0x1p-53
	if int64(top) < 0 { // nearer to the next quarter turn
		top, middle, unit = ^top, ^middle, -unit
	}
	zeros := bits.LeadingZeros64(top)
	top, middle, unit = top<<zeros|middle>>(64-zeros), middle<<zeros, math.Ldexp(unit, -zeros)
	turned, turnedLow := float64(top>>11)*unit, float64(top<<53>>11|middle>>22)*unit*0x1p-53

	const quarterTurn, quarterTurnLow = math.Pi / 2, math.Pi/2 - 0x1.921fb54442d18p0
	high = turned * quarterTurn
	return quarters, high, math.FMA(turnedLow, quarterTurn, math.FMA(turned, quarterTurnLow, math.FMA(turned, quarterTurn, -high)))
}
