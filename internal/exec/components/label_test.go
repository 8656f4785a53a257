package components

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/sorting"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func randomMask(rng *rand.Rand, shape chunk.Shape, density float64) naive.Tensor {
	x := naive.Tensor{DType: chunk.Bool, Shape: shape, Data: make([]byte, shape.Size())}
	for i := range x.Data {
		if rng.Float64() < density {
			x.Data[i] = 1
		}
	}
	return x
}

func randomStructure(rng *rand.Rand, rank int, density float64) naive.Tensor {
	s := randomMask(rng, slices.Repeat(chunk.Shape{3}, rank), density)
	for i := range len(s.Data) / 2 {
		s.Data[i] = s.Data[len(s.Data)-1-i]
	}
	return s
}

func label(t *testing.T, job *inmemory.Job, mask, structure naive.Tensor, d chunk.DType) Labelling {
	t.Helper()
	found, err := Label(job.Builder, job.Input(mask), job.Input(structure), d)
	require.NoError(t, err)
	return found
}

func TestLabelsAreThoseOfAFloodFill(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 240 {
		shape := make(chunk.Shape, 1+trial%4)
		for axis := range shape {
			shape[axis] = 1 + rng.Int64N([]int64{30000, 250, 36, 12}[len(shape)-1])
		}
		if trial%7 == 0 {
			shape[rng.IntN(len(shape))] = 1
		}
		mask, structure := randomMask(rng, shape, 1.1*rng.Float64()), randomStructure(rng, len(shape), 1.3*rng.Float64())
		want := naive.Components(mask, structure)
		job, d := inmemory.New(exec.Budget(160<<10<<rng.IntN(3))), []chunk.DType{chunk.Int32, chunk.Int64}[rng.IntN(2)]
		found := label(t, job, mask, structure, d)
		if trial%5 == 0 {
			require.Equal(t, slices.Max(want), strided.As[int64](job.Evaluate(t, found.Count).Data)[0], "trial %d", trial)
			continue
		}
		axis, step := rng.IntN(len(shape)), []int64{1, 1, 3, 70}[rng.IntN(4)]
		count := strided.CeilDiv(shape[axis], step)
		got := job.Evaluate(t, view.Slice(job.Builder, found.Labels, axis, 0, step, count))
		kept := make([]int64, got.Shape.Size())
		strided.Copy(strided.Dense(strided.BytesOf(kept), 8, got.Shape), strided.Dense(strided.BytesOf(want), 8, shape).Slice(axis, 0, step, count))
		require.True(t, slices.Equal(kept, convert.From[int64](chunk.Int64, d, got.Data)), "trial %d, of %v", trial, shape)
	}
}

func TestASnakeThroughEveryBlockIsOneComponent(t *testing.T) {
	const edge = 701
	mask := naive.Tensor{DType: chunk.Bool, Shape: chunk.Shape{edge, edge}, Data: make([]byte, edge*edge)}
	for i := range mask.Data {
		if row, column := i/edge, i%edge; column%2 == 0 || row == column/2%2*(edge-1) {
			mask.Data[i] = 1
		}
	}
	cross := naive.Tensor{DType: chunk.Bool, Shape: chunk.Shape{3, 3}, Data: []byte{0, 1, 0, 1, 1, 1, 0, 1, 0}}
	job := inmemory.New(256 << 10)
	labels := job.Evaluate(t, label(t, job, mask, cross, chunk.Int32).Labels)
	require.True(t, slices.Equal(mask.Data, convert.From[uint8](chunk.Uint8, chunk.Int32, labels.Data)))
	require.Less(t, float64(job.Read), 1.25*edge*edge, "the mask is read once")
}

func TestAnEmptyMaskSpillsLessThanItsSize(t *testing.T) {
	rng, job := rand.New(rand.NewPCG(3, 4)), inmemory.New(4<<20)
	mask := randomMask(rng, chunk.Shape{1000, 1000}, 0)
	require.Equal(t, make([]byte, 8), job.Evaluate(t, label(t, job, mask, randomStructure(rng, 2, 1), chunk.Int32).Count).Data)
	require.Less(t, job.Spilled, int64(len(mask.Data))/2)
}

func TestLabelsAreReducedWithoutBeingSpilled(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	mask, structure := randomMask(rng, chunk.Shape{1000, 1000}, 0.02), randomStructure(rng, 2, 1)
	var want int64
	for _, label := range naive.Components(mask, structure) {
		want += label
	}
	job := inmemory.New(4 << 20)
	labels := label(t, job, mask, structure, chunk.Int64).Labels
	sum := job.Evaluate(t, reduce.Reduce(job.Builder, reduce.Sum, labels, []int{0, 1}))
	require.Equal(t, want, strided.As[int64](sum.Data)[0])
	require.Less(t, job.Spilled, labels.Bytes()/8)
}

func TestATopKLeavesLabelsTheWholeWorkspace(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	mask, unconnected := randomMask(rng, chunk.Shape{200_000}, 1), randomStructure(rng, 1, 0)
	job := inmemory.New(1 << 20)
	labels := label(t, job, mask, unconnected, chunk.Int64).Labels
	top := job.Evaluate(t, sorting.TopK(job.Builder, labels, 0, 2, true, false))
	require.Equal(t, []int64{200_000, 199_999}, strided.As[int64](top.Data))
}
