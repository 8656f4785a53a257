package generate

import (
	"math"
	"math/bits"
	"sync"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// golden is 2^64 over the golden ratio.
const golden = 0x9e3779b97f4a7c15

// Mix scrambles 64 bits with the finaliser of SplitMix64.
func Mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// draw returns the random bits of a position. A value that is rejected is drawn again from these bits, so it too
// depends on nothing but the key and the position.
func draw(key uint64, position int64) uint64 { return Mix(key + uint64(position)*golden) }

func again(z uint64) uint64 { return Mix(z + golden) }

// fraction returns a number from 0 up to but not including 1.
func fraction(z uint64) float64 { return float64(int64(z>>11)) * 0x1p-53 }

// Uniform returns numbers spread evenly from low up to high. Rounding to a narrow type never reaches high.
func Uniform(b *exec.Builder, d chunk.DType, shape chunk.Shape, seed uint64, low, high float64) *exec.Node {
	key, top := Mix(seed), max(below(d, high), low)
	return newSequence(b, "random.uniform", d, chunk.Float64, shape, func(values []float64, s chunk.Span) {
		for i := range values {
			if values[i] = low + float64((high-low)*fraction(draw(key, s.At(int64(i))))); values[i] > top {
				values[i] = top
			}
		}
	})
}

// below returns the greatest value of a float type that is less than x.
func below(d chunk.DType, x float64) float64 {
	var raw [1]uint64
	element := strided.BytesOf(raw[:])[:d.Size()]
	copy(element, convert.To(d, chunk.Float64, x))
	switch rounded := convert.From[float64](chunk.Float64, d, element)[0]; {
	case rounded < x:
	case rounded > 0:
		raw[0]--
	default:
		raw[0] = raw[0] | 1<<(8*d.Size()-1) + 1
	}
	return convert.From[float64](chunk.Float64, d, element)[0]
}

// Integers returns integers spread evenly over the count values from low on; a count of 0 stands for 2^64.
func Integers(b *exec.Builder, d chunk.DType, shape chunk.Shape, seed, low, count uint64) *exec.Node {
	key, unfair := Mix(seed), -count%max(count, 1)
	return newSequence(b, "random.integers", d, chunk.Int64, shape, func(values []int64, s chunk.Span) {
		for i := range values {
			z := draw(key, s.At(int64(i)))
			if count > 0 {
				for z*count < unfair {
					z = again(z)
				}
				z, _ = bits.Mul64(z, count)
			}
			values[i] = int64(low + z)
		}
	})
}

// Normal returns normally distributed numbers.
func Normal(b *exec.Builder, d chunk.DType, shape chunk.Shape, seed uint64, mean, deviation float64) *exec.Node {
	key := Mix(seed)
	return newSequence(b, "random.normal", d, chunk.Float64, shape, func(values []float64, s chunk.Span) {
		widths := ziggurat()
		for i := range values {
			z := draw(key, s.At(int64(i)))
			x := signedFraction(z) * widths[z&0xff]
			if math.Abs(x) >= widths[z&0xff+1] {
				x = normalEdge(widths, z)
			}
			values[i] = mean + float64(deviation*x)
		}
	})
}

func signedFraction(z uint64) float64 { return float64(int64(z)>>10) * 0x1p-53 }

func bell(x float64) float64 { return math.Exp(-x * x / 2) }

// ziggurat returns the half-widths of 256 layers of equal area that cover the bell curve, from the bottom up, by the
// method of Marsaglia and Tsang. The bottom layer includes the tail.
var ziggurat = sync.OnceValue(func() *[257]float64 {
	const tail, area = 3.654152885361009, 0.004928673233974658
	widths := [257]float64{area / bell(tail), tail}
	for i := 2; i < 256; i++ {
		widths[i] = math.Sqrt(-2 * math.Log(area/widths[i-1]+bell(widths[i-1])))
	}
	return &widths
})

// normalEdge finishes a draw whose point may lie outside the curve.
func normalEdge(widths *[257]float64, z uint64) float64 {
	next := func() float64 {
		z = again(z)
		return 1 - fraction(z)
	}
	for ; ; z = again(z) {
		layer, x := z&0xff, signedFraction(z)*widths[z&0xff]
		if math.Abs(x) < widths[layer+1] {
			return x
		}
		for layer == 0 {
			if beyond := -math.Log(next()) / widths[1]; -2*math.Log(next()) > beyond*beyond {
				return math.Copysign(widths[1]+beyond, x)
			}
		}
		if floor := bell(widths[layer]); floor+float64(next()*(bell(widths[layer+1])-floor)) < bell(x) {
			return x
		}
	}
}
