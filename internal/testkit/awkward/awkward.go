// Package awkward makes the elements that kernels get wrong, for tests that compare a kernel with its twin.
package awkward

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"outcore/chunk"
)

// Floats are the values at which functions and casts change their behaviour. Each stands for its negative too.
var Floats = []float64{
	0, 0.5, 1, 1.5, 2, 2.5, 3, 10, 127.5, 128, 255.5, 256, 65504, 65520, 65536, 0x1p-24, 0x1p-25, 0x1p-134,
	0x1p23, 0x1p31, 0x1p31 - 0.5, 0x1p32, 0x1p40, 0x1p51, 0x1p52, 0x1p53, 0x1p63, 0x1p64, 1e22, 1e300, math.Pi, math.Pi / 2,
	88.72, 89.41, 103.9, 709.78, 710.47, 745.1, 0x1p-126, 0x1p-1022,
	math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64, math.MaxFloat32, math.MaxFloat64, math.Inf(1), math.NaN(),
}

// Elements returns n elements of a type. They come in runs of one sort, so that a vector kernel meets both blocks that
// it leaves to its twin and blocks that it does not.
func Elements(rng *rand.Rand, d chunk.DType, n int) []byte {
	if d.Kind() == chunk.Complex {
		part, _ := chunk.DTypeOf(chunk.Float, d.Size()/2)
		return Elements(rng, part, 2*n)
	}
	all, sort := make([]byte, 0, n*int(d.Size())+8), 0
	for i := range n {
		if i%200 == 0 {
			sort = rng.IntN(4)
		}
		var bits uint64
		switch d {
		case chunk.Bool:
			bits = rng.Uint64N(2)
		case chunk.Float32:
			bits = uint64(math.Float32bits(float32(float(rng, sort, 150))))
		case chunk.Float64:
			bits = math.Float64bits(float(rng, sort, 1075))
		default:
			bits = integer(rng, sort)
		}
		all = binary.LittleEndian.AppendUint64(all, bits)[:len(all)+int(d.Size())]
	}
	return all
}

func float(rng *rand.Rand, sort, exponents int) float64 {
	sign := float64(1 - 2*rng.IntN(2))
	switch sort {
	case 0:
		return math.Copysign(Floats[rng.IntN(len(Floats))], sign)
	case 1:
		return sign * math.Ldexp(1+rng.Float64(), rng.IntN(2*exponents)-exponents)
	case 2: // at or beside a tie of some narrower float
		tie := math.Ldexp(float64(rng.Int64N(1<<(1+rng.IntN(26)))), rng.IntN(40)-30)
		return sign * math.Nextafter(tie, tie*float64(rng.IntN(3)))
	}
	return math.Ldexp(rng.NormFloat64(), rng.IntN(8))
}

func integer(rng *rand.Rand, sort int) uint64 {
	sign := uint64(1 - 2*rng.IntN(2))
	switch sort {
	case 0: // beside a power of two, or a tie of some float
		return sign * (1<<rng.IntN(64) + rng.Uint64N(2)<<rng.IntN(64) + rng.Uint64N(3) - 1)
	case 1:
		return rng.Uint64()
	case 2:
		return sign * rng.Uint64N(70)
	}
	return rng.Uint64() >> (15 + rng.IntN(49))
}
