package elementwise

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// randomLayout returns an array of int64 in any order of axes, which may be reversed, have gaps, or be broadcast.
func randomLayout(rng *rand.Rand, shape chunk.Shape, mayBroadcast bool) strided.Array {
	stored, order := make(chunk.Shape, len(shape)), choose(rng.IntN(3) == 0, rng.Perm(len(shape)), nil)
	for axis, n := range shape {
		stored[axis] = n + choose[int64](rng.IntN(4) == 0, 3, 0)
	}
	values := make([]int64, stored.Size())
	for i := range values {
		values[i] = rng.Int64()
	}
	a := strided.Ordered(strided.BytesOf(values), 8, stored, order)
	for axis, n := range shape {
		switch choice := rng.IntN(8); {
		case choice == 0:
			a = a.Slice(axis, n-1, -1, n)
		case choice <= 3 && mayBroadcast:
			a = a.Slice(axis, 0, 0, n)
		default:
			a = a.Range(axis, 0, n)
		}
	}
	return a
}

func inOrder(a strided.Array) []int64 {
	values := make([]int64, a.Len())
	strided.Copy(strided.Dense(strided.BytesOf(values), 8, a.Shape()), a)
	return values
}

func TestAChainGivesTheSameInEveryLayout(t *testing.T) {
	subtract, _ := Find("subtract", chunk.Int64)
	multiply, _ := Find("multiply", chunk.Int64)
	f := &fused{sizes: []int64{8, 8, 8, 8, 8}, steps: []step{ // (a*b ^ c) - a, with a step in Go
		{kernel: multiply, args: []int{0, 1}, result: 3},
		{kernel: Pairwise(func(a, b int64) int64 { return a ^ b }), args: []int{3, 2}, result: 4},
		{kernel: subtract, args: []int{4, 0}, result: 3},
	}}
	rng, task := rand.New(rand.NewPCG(3, 4)), &exec.Task{}
	for range 600 {
		var shape chunk.Shape
		for range rng.IntN(5) {
			if n := []int64{1, 2, 3, 7, 70, 300, 1024, 2500}[rng.IntN(8)]; n*shape.Size() <= 20000 {
				shape = append(shape, n)
			}
		}
		inputs := []strided.Array{randomLayout(rng, shape, true), randomLayout(rng, shape, true), randomLayout(rng, shape, true)}
		dst := randomLayout(rng, shape, false)
		want, b, c := inOrder(inputs[0]), inOrder(inputs[1]), inOrder(inputs[2])
		for i, a := range want {
			want[i] = (a*b[i] ^ c[i]) - a
		}
		f.compute(task, inputs, dst)
		require.Equal(t, strided.BytesOf(want), strided.BytesOf(inOrder(dst)), "shape %v", shape)
	}
}

// BenchmarkChain computes 2.5*a*a*a + a*b, from pieces that are in cache into a tile that is not.
func BenchmarkChain(b *testing.B) {
	const piece, tile = 64 << 10, 16 << 20
	add, _ := Find("add", chunk.Float32)
	multiply, _ := Find("multiply", chunk.Float32)
	f := &fused{sizes: []int64{4, 4, 4, 4, 4, 4}, steps: []step{
		{kernel: multiply, args: []int{2, 0}, result: 3}, {kernel: multiply, args: []int{3, 0}, result: 4},
		{kernel: multiply, args: []int{4, 0}, result: 3}, {kernel: multiply, args: []int{0, 1}, result: 4},
		{kernel: add, args: []int{3, 4}, result: 5},
	}}
	filled := func(n int64) strided.Array {
		return strided.Dense(strided.BytesOf(slices.Repeat([]float32{2.5}, int(n))), 4, chunk.Shape{n})
	}
	inputs, dst := []strided.Array{filled(piece), filled(piece), filled(1).Broadcast(chunk.Shape{piece})}, filled(tile)
	task, at := &exec.Task{}, int64(0)
	b.SetBytes(4 * piece)
	for b.Loop() {
		f.compute(task, inputs, dst.Range(0, at, piece))
		at = (at + piece) % tile
	}
}
