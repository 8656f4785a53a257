package strided

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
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

// randomView returns an array of a shape within a larger one, with its axes in any order, of any step and direction.
func randomView(rng *rand.Rand, size int64, shape chunk.Shape) Array {
	whole, steps := slices.Clone(shape), make([]int64, len(shape))
	for axis, n := range shape {
		if steps[axis] = 1; rng.IntN(5) == 0 {
			steps[axis] += rng.Int64N(4)
		}
		whole[axis] = (n-1)*steps[axis] + 1
	}
	a := Ordered(make([]byte, whole.Size()*size), size, whole, rng.Perm(len(shape)))
	for i := range a.Data {
		a.Data[i] = byte(rng.Uint32())
	}
	for axis, n := range shape {
		if a = a.Slice(axis, 0, steps[axis], n); rng.IntN(8) == 0 {
			a = a.Slice(axis, n-1, -1, n)
		}
	}
	return a
}

func TestCopiesWithAShortAxisMoveEachElementAndNoOtherByte(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		size := []int64{1, 1, 2, 4, 8, 1 + rng.Int64N(33)}[rng.IntN(6)]
		shape := chunk.Shape{1 + rng.Int64N(2), 1 + rng.Int64N(5000>>rng.IntN(7)/size+1), 1 + rng.Int64N(9)}
		dst, src := randomView(rng, size, shape), randomView(rng, size, shape)
		if rng.IntN(6) == 0 {
			src = src.Range(2, 0, 1).Broadcast(shape)
		}
		want := bytes.Clone(dst.Data)
		for n := range shape.Size() {
			at := func(a Array) int64 {
				return a.Offset + n/shape[2]/shape[1]*a.Axes[0].Stride + n/shape[2]%shape[1]*a.Axes[1].Stride + n%shape[2]*a.Axes[2].Stride
			}
			copy(want[at(dst):][:size], src.Data[at(src):])
		}
		Copy(dst, src)
		require.True(t, bytes.Equal(want, dst.Data), "%v to %v, of %d bytes", src.Axes, dst.Axes, size)
	}
}

func BenchmarkChannels(b *testing.B) {
	shape := chunk.Shape{224 * 224, 3}
	for _, size := range []int64{1, 4} {
		last, first := Dense(make([]byte, shape.Size()*size), size, shape), Ordered(make([]byte, shape.Size()*size), size, shape, []int{1, 0})
		for name, pair := range map[string][2]Array{"first": {first, last}, "last": {last, first}} {
			b.Run(fmt.Sprint(name, size), func(b *testing.B) {
				b.SetBytes(shape.Size() * size)
				for b.Loop() {
					Copy(pair[0], pair[1])
				}
			})
		}
	}
}
