package maps

import (
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

// The packages elementwise and convert compare every vector kernel with its twin.

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

func TestEveryBlockFitsTheRoomForIt(t *testing.T) {
	if len(vectors) == 0 {
		t.Skip("there are no vector kernels here")
	}
	for _, v := range vectors {
		for _, r := range []routine{v.avx2, v.avx512} {
			require.LessOrEqual(t, r.block*max(v.result, v.args[0], v.args[1]), maxBlockBytes, v.name)
			require.Zero(t, Repeats%r.block, v.name)
		}
	}
}

func TestMultiplyAddRoundsOnce(t *testing.T) {
	// The products are just under half of the addend's last digit, by less than a float64 sum keeps.
	require.Equal(t, float32(1+0x1p-23), fma32(1+0x1p-23, 0x1p-24-0x1p-47, 1+0x1p-23))
	require.Equal(t, float32(-1-0x1p-23), fma32(1+0x1p-23, 0x1p-24-0x1p-47, -1-0x1p-23))
	require.Equal(t, float32(0x1p-127+0x1p-149), fma32(0x1p-75+0x1p-98, 0x1p-75-0x1p-98, 0x1p-127+0x1p-149))
	require.Equal(t, float32(math.Inf(1)), fma32(float32(math.Inf(1)), 1, 1))
}
