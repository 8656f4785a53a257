package maps

import (
	"math"
	"math/bits"

	"outcore/chunk"
)

// dividing returns a kernel of 64-bit integers that multiplies where the divisor is a constant of at least 2.
func dividing(byConstant *kernel, of chunk.DType, general Func) Func {
	return func(dst []byte, args [][]byte) {
		if len(args[1]) >= len(dst) {
			general(dst, args)
			return
		}
		divisor := elements[uint64](args[1])[0]
		if negative := of == chunk.Int64 && int64(divisor) < 0; negative || divisor < 2 {
			general(dst, args)
			return
		}
		// The multiplier is 2^(64+length) / divisor, rounded up, without its 65th bit.
		length := bits.Len64(divisor - 1)
		multiplier, _ := bits.Div64(1<<length-divisor, 0, divisor)
		s := scratches.Get().(*scratch)
		multipliers, shifts := s.blocks[0][:], s.blocks[1][:]
		for i := range maxBlockBytes / 8 {
			elements[uint64](multipliers)[i], elements[uint64](shifts)[i] = multiplier+1, uint64(length-1)
		}
		byConstant.compute(dst, &[maxArgs][]byte{args[0], args[1], multipliers, shifts})
		scratches.Put(s)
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
