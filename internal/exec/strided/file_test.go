package strided

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
)

type memoryFile []byte

func (m memoryFile) WriteAt(p []byte, offset int64) (int, error) { return copy(m[offset:], p), nil }

func elementsOf(a Array) []byte {
	dense := Dense(make([]byte, a.Len()*a.Size), a.Size, a.Shape())
	Copy(dense, a)
	return dense.Data
}

func TestAFileIsReadAndWrittenAsMemoryIsCopied(t *testing.T) {
	rng, bounce := rand.New(rand.NewPCG(5, 6)), make([]byte, BounceBytes)
	for range 100 {
		size := int64(1) << rng.IntN(4)
		shape := chunk.Shape{1 + rng.Int64N(3), 1 + rng.Int64N(40), 1 + rng.Int64N(1500>>rng.IntN(9))}
		file, memory := randomView(rng, size, shape), randomView(rng, size, shape)
		require.NoError(t, Read(bytes.NewReader(file.Data), memory, file, bounce))
		require.True(t, bytes.Equal(elementsOf(file), elementsOf(memory)))

		covered := file
		covered.Data = make([]byte, len(file.Data))
		for from, to := range file.Stretches(rng.Int64N(100)) {
			copy(covered.Data[from:to], file.Data[from:to])
		}
		require.True(t, bytes.Equal(elementsOf(file), elementsOf(covered)), "the stretches hold every element")

		clear(file.Data)
		require.NoError(t, Write(memoryFile(file.Data), file, memory))
		require.True(t, bytes.Equal(elementsOf(file), elementsOf(memory)))
		require.ErrorIs(t, Read(bytes.NewReader(file.Data[1:]), memory, file, bounce), io.ErrUnexpectedEOF, "a file that has shrunk")
	}
}

func TestStretchesJoinOnlySmallGaps(t *testing.T) {
	columns := Dense(nil, 4, chunk.Shape{2, 100}).Slice(1, 10, 2, 3)
	var got []int64
	for from, to := range columns.Stretches(4) {
		got = append(got, from, to)
	}
	require.Equal(t, []int64{40, 60, 440, 460}, got)
}
