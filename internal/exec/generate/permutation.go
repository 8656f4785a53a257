package generate

import (
	"math/bits"

	"outcore/chunk"
	"outcore/internal/exec"
)

const (
	// feistelRounds is how often each half of a number is mixed into the other.
	feistelRounds = 3
	// leastBits is the size of the smallest network. With fewer bits, some orders would be likelier than others.
	leastBits = 12
)

// Permutation returns the int64 from 0 up to count in a random order. A Feistel network permutes the numbers below a
// power of two, and one that comes out too large goes through it again, so each value is found from its position alone.
func Permutation(b *exec.Builder, count int64, seed uint64) *exec.Node {
	width := max(bits.Len64(uint64(count-1)), leastBits)
	network := feistel{lowBits: width / 2, low: 1<<(width/2) - 1, high: 1<<(width-width/2) - 1}
	for i := range network.keys {
		network.keys[i] = draw(Mix(seed), int64(i))
	}
	return newSequence(b, "random.permutation", chunk.Int64, chunk.Int64, chunk.Shape{count}, func(values []int64, s chunk.Span) {
		for i := range values {
			values[i] = s.At(int64(i))
		}
		for at := 0; at < len(values); at += walkBatch {
			network.walk(values[at:min(at+walkBatch, len(values))], count)
		}
	})
}

type feistel struct {
	keys      [2 * feistelRounds]uint64
	lowBits   int
	low, high uint64 // masks
}

const walkBatch = 256

// walk puts each value through the network until it is below count. Each pass takes all those that are not yet, so that
// no branch depends on one value.
func (f *feistel) walk(values []int64, count int64) {
	var room [walkBatch]uint8
	pending := room[:len(values)]
	for i := range pending {
		pending[i] = uint8(i)
	}
	for len(pending) > 0 {
		left := 0
		for _, i := range pending {
			high, low := uint64(values[i])>>(f.lowBits&63), uint64(values[i])&f.low
			for round := range feistelRounds {
				high ^= Mix(f.keys[2*round]+low) & f.high
				low ^= Mix(f.keys[2*round+1]+high) & f.low
			}
			values[i] = int64(high<<(f.lowBits&63) | low)
			pending[left] = i
			left += int(uint64(count-1-values[i]) >> 63)
		}
		pending = pending[:left]
	}
}
