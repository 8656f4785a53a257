package zarr

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

func TestEveryKindOfChunkIsCompressedAboutAsWellAsByASearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	of := func(count int, element func(i int) int) []byte {
		elements := make([]uint16, count)
		for i := range elements {
			elements[i] = uint16(element(i))
		}
		return strided.BytesOf(elements)
	}
	noise := func(int) int { return 1000 + random.IntN(64) }
	for name, test := range map[string]struct {
		data  []byte
		coded bool
	}{
		"noise":               {of(500_000, noise), true},
		"a short last block":  {of(blockBytes+3, noise), true},
		"nothing to gain":     {of(500_000, func(int) int { return random.Int() }), true},
		"one constant block":  {append(make([]byte, blockBytes), of(3_000_000, noise)...), true},
		"constant":            {of(500_000, func(int) int { return 7 }), false},
		"long repeats":        {bytes.Repeat(of(50_001, noise), 12), false},
		"short repeats":       {of(500_000, func(i int) int { return i % 4 / 3 * random.IntN(60_000) }), false},
		"constant at one end": {append(of(400_000, noise), bytes.Repeat([]byte{1, 2}, 100_000)...), false},
		"small":               {of(100, noise), false},
	} {
		c := compressors.Get().(*compressor)
		frame, got := c.compress(nil, test.data, 0), make([]byte, len(test.data))
		require.True(t, format.DecodeZstd(got, frame) && bytes.Equal(test.data, got), name)
		require.Less(t, len(frame), len(c.full.EncodeAll(test.data, nil))*108/100, name)
		require.True(t, !test.coded || bytes.Equal(frame, c.code(nil, test.data)), name)
		require.True(t, bytes.Equal(frame, c.compress(nil, test.data, 0)), "%s depends on the chunk before", name)
		frame[len(frame)/2] ^= 1
		require.False(t, format.DecodeZstd(got, frame) && !bytes.Equal(test.data, got), name)
	}
}
