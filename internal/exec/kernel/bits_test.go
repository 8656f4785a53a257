package kernel

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachByteThatIsNotZeroSetsItsBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for length := range 300 {
		mask, want := make([]byte, length), make([]uint64, (length+63)/64)
		for i := range mask {
			if mask[i] = byte(rng.IntN(2) << rng.IntN(8)); mask[i] != 0 {
				want[i/64] |= 1 << (i % 64)
			}
		}
		got, scalar := make([]uint64, len(want)), make([]uint64, length/64)
		PackBits(got, mask)
		packWordsScalar(scalar, mask)
		require.Equal(t, want, got)
		require.Equal(t, want[:len(scalar)], scalar)
	}
}
