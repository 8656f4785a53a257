package view_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

// Each law is moves that give back the tensor that they began with.
func TestMovesUndoEachOther(t *testing.T) {
	type law func(j *inmemory.Job, x *exec.Node, axis int, rng *rand.Rand) *exec.Node
	for name, moves := range map[string]law{
		"a slice undoes a pad": func(j *inmemory.Job, x *exec.Node, axis int, rng *rand.Rand) *exec.Node {
			mode := []view.Mode{view.Edge, view.Reflect, view.Symmetric, view.Wrap}[rng.IntN(4)]
			p := view.Padding{Axis: axis, Before: rng.Int64N(99), After: rng.Int64N(99), Mode: mode}
			return view.Slice(j.Builder, view.Pad(j.Builder, x, p), axis, p.Before, 1, x.Shape[axis])
		},
		"a mirror image is a flip": func(j *inmemory.Job, x *exec.Node, axis int, _ *rand.Rand) *exec.Node {
			n := x.Shape[axis]
			return view.Slice(j.Builder, view.Pad(j.Builder, x, view.Padding{Axis: axis, Before: n, Mode: view.Symmetric}), axis, n-1, -1, n)
		},
		"a step undoes a repeat": func(j *inmemory.Job, x *exec.Node, axis int, rng *rand.Rand) *exec.Node {
			times := 1 + rng.Int64N(4)
			return view.Slice(j.Builder, view.Repeat(j.Builder, x, axis, times), axis, rng.Int64N(times), times, x.Shape[axis])
		},
		"a concatenation undoes a split": func(j *inmemory.Job, x *exec.Node, axis int, rng *rand.Rand) *exec.Node {
			at := rng.Int64N(x.Shape[axis] + 1)
			return view.Concat(j.Builder, []*exec.Node{view.Slice(j.Builder, x, axis, 0, 1, at), view.Slice(j.Builder, x, axis, at, 1, x.Shape[axis]-at)}, axis)
		},
		"a reshape undoes a flattening in another order": func(j *inmemory.Job, x *exec.Node, axis int, _ *rand.Rand) *exec.Node {
			moved := view.MoveAxis(j.Builder, x, axis, 0)
			return view.MoveAxis(j.Builder, view.Reshape(j.Builder, view.Flatten(j.Builder, moved), moved.Shape), 0, axis)
		},
		"a permutation's inverse undoes it": func(j *inmemory.Job, x *exec.Node, axis int, rng *rand.Rand) *exec.Node {
			there, back := make([]int64, x.Shape[axis]), make([]int64, x.Shape[axis])
			for i, index := range rng.Perm(len(there)) {
				there[i], back[index] = int64(index), int64(i)
			}
			for _, indices := range [][]int64{there, back} {
				x = view.Take(j.Builder, x, axis, j.Input(naive.Tensor{DType: chunk.Int64, Shape: x.Shape[axis : axis+1], Data: strided.BytesOf(indices)}), view.Indices{})
			}
			return x
		},
	} {
		for seed := range uint64(25) {
			rng := rand.New(rand.NewPCG(seed, 0))
			x, j := naive.Random(rng, chunk.Int16, chunk.Shape{1 + rng.Int64N(30), 1 + rng.Int64N(5), 1 + rng.Int64N(200)}), inmemory.New(16<<10<<rng.IntN(5))
			require.Equal(t, x, j.Evaluate(t, moves(j, j.Input(x), rng.IntN(3), rng)), "%s, seed %d", name, seed)
		}
	}
}
