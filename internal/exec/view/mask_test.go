package view

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func masked(job *inmemory.Job, x naive.Tensor, axis int, mask []byte) *exec.Node {
	counts := ComputedCounts(job.Builder, job.Input(naive.Tensor{DType: chunk.Bool, Shape: chunk.Shape{int64(len(mask))}, Data: mask}))
	counts.Total = int64(len(mask) - bytes.Count(mask, []byte{0}))
	return Expand(job.Builder, "mask", job.Input(x), axis, counts)
}

func TestAMaskKeepsItsRowsInAnyRead(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		inner := []int64{1, 1, 3, 40}[rng.IntN(4)]
		shape := chunk.Shape{1 + rng.Int64N(3), 1 + rng.Int64N(30000/inner), inner}
		x, mask := naive.Random(rng, chunk.Bool+chunk.DType(trial%int(chunk.Complex128)), shape), make([]byte, shape[1])
		var kept []int64
		for i, rarity := int64(0), 1; i < shape[1]; i++ {
			if i%5000 == 0 {
				rarity = 1 << (3 * rng.IntN(6))
			}
			if i == shape[1]/2 || rng.IntN(rarity) == 0 {
				mask[i], kept = 1, append(kept, i)
			}
		}
		start, step, row := rng.IntN(len(kept))*(trial%2), []int{1, 1, 3, 2000}[rng.IntN(4)], inner*x.DType.Size()
		var want []byte
		for outer := range shape[0] {
			for i := start; i < len(kept); i += step {
				want = append(want, x.Data[(outer*shape[1]+kept[i])*row:][:row]...)
			}
		}
		job := inmemory.New(exec.Budget(16 << 10 << rng.IntN(8)))
		count := strided.CeilDiv(int64(len(kept)-start), int64(step))
		got := job.Evaluate(t, Slice(job.Builder, masked(job, x, 1, mask), 1, int64(start), int64(step), count))
		require.True(t, bytes.Equal(want, got.Data), "trial %d: %v %v", trial, shape, x.DType)
	}
}

func TestASparseMaskReadsLittleOfItsInput(t *testing.T) {
	const n = 1 << 20
	x, mask, job := naive.Tensor{DType: chunk.Int64, Shape: chunk.Shape{n}, Data: make([]byte, 8*n)}, make([]byte, n), inmemory.New(16<<20)
	mask[5], mask[n/2], mask[n-1] = 1, 1, 1
	require.Equal(t, chunk.Shape{3}, job.Evaluate(t, masked(job, x, 0, mask)).Shape)
	require.Less(t, job.Read, int64(n+n/4))
}
