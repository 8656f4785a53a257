package strided

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
)

func TestATransposeMovesEachElementAndNoOtherByte(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		size := []int64{1, 2, 3, 4, 8, 16}[rng.IntN(6)]
		rows, columns := 1+rng.Int64N(300), 1+rng.Int64N(40)
		from, to := make([]byte, (rows+2)*(columns+2)*size), bytes.Repeat([]byte{0xee}, int((rows+2)*(columns+2)*size))
		for i := range from {
			from[i] = byte(rng.Uint32())
		}
		src := Dense(from, size, chunk.Shape{rows + 2, columns + 2}).Range(0, 1, rows).Range(1, 1, columns)
		dst := Ordered(to, size, chunk.Shape{rows + 2, columns + 2}, []int{1, 0}).Range(0, 1, rows).Range(1, 1, columns)
		if rng.IntN(3) == 0 {
			src = src.Slice(0, rows-1, -1, rows)
		}
		if rng.IntN(3) == 0 {
			dst = dst.Slice(1, columns-1, -1, columns)
		}
		want := bytes.Clone(to)
		for i := range rows {
			for j := range columns {
				at := func(a Array) int64 { return a.Offset + i*a.Axes[0].Stride + j*a.Axes[1].Stride }
				copy(want[at(dst):][:size], from[at(src):])
			}
		}
		Copy(dst, src)
		require.True(t, bytes.Equal(want, to), "%d x %d elements of %d bytes", rows, columns, size)
	}
}

func BenchmarkTranspose(b *testing.B) {
	for size := int64(1); size <= 8; size *= 2 {
		for _, shape := range []chunk.Shape{{32, 8192 / size}, {2048, 8192 / size}, {31250, 1024 / size}} {
			b.Run(fmt.Sprint(size, shape), func(b *testing.B) {
				from, to := bytes.Repeat([]byte{1}, int(shape.Size()*size)), make([]byte, shape.Size()*size)
				b.SetBytes(int64(len(to)))
				for b.Loop() {
					Copy(Ordered(to, size, shape, []int{1, 0}), Dense(from, size, shape))
				}
			})
		}
	}
}
