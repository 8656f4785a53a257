package sorting

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func TestASortOfTwoLevelsIsStableAndSpillsTwice(t *testing.T) {
	for seed := range uint64(24) {
		rng := rand.New(rand.NewPCG(seed, 0))
		x := naive.Random(rng, chunk.Float64, chunk.Shape{60000 + rng.Int64N(9999), 1 + rng.Int64N(2)})
		switch values := floats(x); seed % 4 {
		case 1: // all that a run has is in few buckets
			slices.Sort(values)
			x = ofFloats(x.Shape, values)
		case 2: // one bucket spans many tiles
			for i := range values {
				values[i] = float64(rng.IntN(50) / 40 * i)
			}
			x = ofFloats(x.Shape, values)
		}
		positions, sorted := sortedLanes(x, false)
		sort, want, width := Sort, sorted, int64(8)
		if seed%3 == 0 {
			sort, want, width = Argsort, positions, 16
		}
		job := inmemory.New(exec.Budget(width * (6000 + rng.Int64N(3000))))
		got := floats(job.Evaluate(t, sort(job.Builder, job.Input(x), 0, false)))
		for i, value := range got {
			if lane := want[i%len(want)]; !same([]float64{value}, lane[i/len(want):][:1]) {
				t.Fatalf("seed %d: element %d is %v", seed, i, value)
			}
		}
		require.Greater(t, job.Spilled, 2*width*x.Shape.Size())
	}
}

func TestASortOfATrillionNeedsNoMoreThanTwoLevels(t *testing.T) {
	b := exec.NewBuilder(162 << 20) // of 512 MiB with two threads
	x := b.Input("x", exec.Layout{DType: chunk.Float32, Shape: chunk.Shape{1e12}})
	output, err := b.Output(exec.Target{Node: Sort(b, x, 0, false)})
	require.NoError(t, err)
	var written float64
	for _, stage := range b.Append([]*exec.Stage{output}) {
		written += stage.Written()
	}
	require.InDelta(t, 3.1, written/float64(x.Bytes()), 0.1)
	require.Empty(t, b.Plan(false).Warnings)
}
