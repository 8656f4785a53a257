package exchange_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func indexTensor(indices []int64) naive.Tensor {
	return naive.Tensor{DType: chunk.Int64, Shape: chunk.Shape{int64(len(indices))}, Data: strided.BytesOf(indices)}
}

func TestGatherTakesTheRowsAtItsIndices(t *testing.T) {
	var planned int
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		shape := make(chunk.Shape, 1+rng.IntN(3))
		for i := range shape {
			shape[i] = 1 + rng.Int64N([]int64{3, 40}[rng.IntN(2)])
		}
		axis := rng.IntN(len(shape))
		length := 1 + rng.Int64N(20000/shape.With(axis, 1).Size()+9)
		x := naive.Random(rng, []chunk.DType{chunk.Uint8, chunk.Float32, chunk.Complex128}[rng.IntN(3)], shape.With(axis, length))
		indices, skewed := make([]int64, 1+rng.Int64N(2*length)), rng.IntN(3) == 0
		for i := range indices {
			if indices[i] = rng.Int64N(2*length) - length; skewed && rng.IntN(10) > 0 {
				indices[i] = length / 2
			}
		}
		job := inmemory.New(exec.Budget(16 << 10 << rng.IntN(6)))
		input, count := job.Input(x), int64(len(indices))
		g, possible := exchange.PlanGather(job.Builder.Budget, input, axis, count)
		if !possible {
			continue
		}
		planned++
		start, step := rng.Int64N(count), 1+rng.Int64N(3)*rng.Int64N(2)
		kept := strided.CeilDiv(count-start, step)
		got := job.Evaluate(t, view.Slice(job.Builder, g.Take(job.Builder, input, job.Input(indexTensor(indices))), axis, start, step, kept))

		want := strided.Dense(make([]byte, len(got.Data)), x.DType.Size(), got.Shape)
		for i := range kept {
			strided.Copy(want.Range(axis, i, 1), x.Array().Range(axis, (indices[start+i*step]+length)%length, 1))
		}
		require.Equal(t, want.Data, got.Data, "seed %d", seed)
	}
	require.Greater(t, planned, 140)
}

func TestGatherReadsItsInputOnceHoweverScatteredTheIndices(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, indices := naive.Random(rng, chunk.Float32, chunk.Shape{50000, 20}), make([]int64, 50000)
	for i, index := range rng.Perm(len(indices)) {
		indices[i] = int64(index)
	}
	job := inmemory.New(1 << 20)
	input := job.Input(x)
	g, _ := exchange.PlanGather(job.Builder.Budget, input, 0, int64(len(indices)))
	job.Evaluate(t, g.Take(job.Builder, input, job.Input(indexTensor(indices))))
	require.Less(t, float64(job.Read), 1.5*float64(len(x.Data)))
	require.Less(t, float64(job.Spilled), 1.2*float64(len(x.Data)))
}

func TestGatherFailsAtAnIndexOutOfBounds(t *testing.T) {
	job := inmemory.New(1 << 20)
	b, input := job.Builder, job.Input(indexTensor([]int64{1, 2, 3}))
	g, _ := exchange.PlanGather(b.Budget, input, 0, 2)
	output, err := b.Output(exec.Target{Node: g.Take(b, input, job.Input(indexTensor([]int64{0, -4})))})
	require.NoError(t, err)
	requests := b.Append([]*exec.Stage{output})[0]
	_, err = b.Plan(false).Run(context.Background(), requests, 0, make([]byte, b.Budget), job, &exec.Offload{})
	require.ErrorContains(t, err, "index -4 is out of bounds for a length of 3")
}
