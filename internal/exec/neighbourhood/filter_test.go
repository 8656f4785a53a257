package neighbourhood

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func randomValues(rng *rand.Rand, shape chunk.Shape, below int) []float64 {
	values := make([]float64, shape.Size())
	for i := range values {
		values[i] = float64(rng.IntN(below))
	}
	return values
}

// plainStep computes a step one window at a time.
func plainStep(s Step, kernel []float64, x naive.Tensor, d chunk.DType) naive.Tensor {
	results := make([]float64, 0, x.Shape.Size())
	for window := range naive.Windows(floats(x), x.Shape, s.Kernel.Shape, s.Centre, string(s.Mode), s.Outside) {
		sum, chosen := 0.0, []float64{}
		for i, weight := range kernel {
			if sum += weight * window[i]; weight != 0 {
				chosen = append(chosen, window[i])
			}
		}
		if s.Kind == Mean {
			sum /= float64(len(kernel))
		}
		slices.Sort(chosen)
		if rank, ranks := map[Kind]int{Min: 0, Max: len(chosen) - 1, Percentile: len(chosen) / 2}[s.Kind]; ranks {
			if sum = chosen[rank]; math.IsNaN(chosen[0]) {
				sum = chosen[0]
			}
		}
		results = append(results, sum)
	}
	return tensor(d, x.Shape, results)
}

func TestFiltersMatchPlainLoops(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	modes := []view.Mode{view.Constant, view.Constant, view.Edge, view.Reflect, view.Symmetric, view.Wrap}
	types := []chunk.DType{chunk.Uint8, chunk.Int16, chunk.Int64, chunk.Float32, chunk.Float64}
	for trial := range 240 {
		shape := make(chunk.Shape, 1+trial%3)
		for axis := range shape {
			shape[axis] = 1 + rng.Int64N([]int64{2500, 60, 14}[len(shape)-1])
		}
		from, to, values := types[rng.IntN(len(types))], types[rng.IntN(len(types))], randomValues(rng, shape, 100)
		kinds, kernelType := []Kind{Dot, SparseDot}, chunk.Float64
		if trial%2 == 0 {
			kinds, kernelType, to = []Kind{Min, Max, Percentile}, chunk.Bool, from
			values[rng.IntN(len(values))] = math.NaN()
		} else if trial%6 == 1 {
			kinds = []Kind{Mean}
		}
		job, want := inmemory.New(exec.Budget(48<<10<<rng.IntN(5))), tensor(from, shape, values)
		x, steps := job.Input(want), make([]Step, 1+rng.IntN(3))
		for i := range steps {
			s := Step{Kind: kinds[rng.IntN(len(kinds))], Mode: modes[rng.IntN(len(modes))], Outside: 7, Percentile: 50}
			box := strided.Ones(len(shape))
			for axis := range box {
				if rng.IntN(3) > 0 {
					box[axis] += rng.Int64N([]int64{190, 13, 5}[len(shape)-1])
				}
				s.Centre = append(s.Centre, rng.Int64N(box[axis]))
			}
			kernel := randomValues(rng, box, 3)
			if kernel[rng.IntN(len(kernel))] = 1; s.Kind == Mean {
				kernel = slices.Repeat([]float64{1}, len(kernel))
			}
			s.Kernel = job.Input(tensor(kernelType, box, kernel))
			steps[i], want = s, plainStep(s, kernel, want, to)
		}
		filtered, err := Filter(job.Builder, "filter", x, steps, to)
		require.NoError(t, err)
		axis, step := rng.IntN(len(shape)), []int64{1, 1, 2, 9, 1500}[rng.IntN(5)]
		count := strided.CeilDiv(shape[axis], step)
		got := job.Evaluate(t, view.Slice(job.Builder, filtered, axis, 0, step, count))
		kept := naive.Tensor{DType: to, Shape: got.Shape, Data: make([]byte, len(got.Data))}
		strided.Copy(kept.Array(), want.Array().Slice(axis, 0, step, count))
		same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
		require.True(t, slices.EqualFunc(floats(kept), floats(got), same), "trial %d: %+v of %v %v", trial, steps, from, shape)
	}
}

func TestASlidingWindowAgreesWithANetwork(t *testing.T) {
	rng, shape := rand.New(rand.NewPCG(7, 8)), chunk.Shape{12, 15}
	for wires := 2; wires <= 40; wires++ {
		footprint := chunk.Shape{5, 8}
		offsets := slices.Collect(Offsets(footprint, flatStrides(shape)))
		rng.Shuffle(len(offsets), func(i, j int) { offsets[i], offsets[j] = offsets[j], offsets[i] })
		offsets = offsets[:wires]
		slices.Sort(offsets)
		values, rank, box := randomValues(rng, shape, 30), rng.IntN(wires), chunk.Shape{8, 8}
		values[rng.IntN(len(values))] = math.NaN()
		results := func(build func(b block) pass) string {
			b := block{shape: shape, dtype: chunk.Float64, work: strided.BytesOf(slices.Clone(values))}
			build(b)(box)
			kept := tensor(chunk.Float64, box, make([]float64, box.Size()))
			strided.Copy(kept.Array(), b.array(chunk.Float64, box))
			return fmt.Sprint(floats(kept))
		}
		require.Equal(t,
			results(func(b block) pass { return newNetwork(wires, rank).pass(b, offsets) }),
			results(func(b block) pass { return sliding[float64](b, wires%2, offsets, rank) }))
	}
}

// boxSums adds up boxes of float32, with a step along each axis.
func boxSums(t testing.TB, job *inmemory.Job, x naive.Tensor, length int64) *exec.Node {
	t.Helper()
	rank := len(x.Shape)
	steps := make([]Step, rank)
	for axis := range steps {
		kernel := job.Input(tensor(chunk.Float64, strided.Ones(rank).With(axis, length), slices.Repeat([]float64{1}, int(length))))
		steps[axis] = Step{Kind: Dot, Kernel: kernel, Centre: make(chunk.Shape, rank).With(axis, length/2), Mode: view.Symmetric}
	}
	filtered, err := Filter(job.Builder, "filter", job.Input(x), steps, chunk.Float32)
	require.NoError(t, err)
	return filtered
}

func TestASeparableFilterReadsItsInputOnce(t *testing.T) {
	shape, job := chunk.Shape{150, 150, 150}, inmemory.New(16<<20)
	x := tensor(chunk.Float32, shape, make([]float64, shape.Size()))
	job.Evaluate(t, boxSums(t, job, x, 9))
	require.Zero(t, job.Spilled)
	require.Less(t, float64(job.Read), 1.4*float64(len(x.Data)))
}

func TestAReductionReadsAFilterInLargePieces(t *testing.T) {
	shape, job := chunk.Shape{150, 150, 150}, inmemory.New(4<<20)
	x := tensor(chunk.Float32, shape, make([]float64, shape.Size()))
	wide := elementwise.Cast(job.Builder, boxSums(t, job, x, 9), chunk.Float64)
	job.Evaluate(t, reduce.Reduce(job.Builder, reduce.Max, wide, []int{0, 1, 2}))
	require.Less(t, job.Spilled, int64(len(x.Data))/100)
	require.Less(t, float64(job.Read), 1.85*float64(len(x.Data)))
}

func BenchmarkSeparableFilter(b *testing.B) {
	for _, shape := range []chunk.Shape{{128, 256, 464}, {3000, 5000}} {
		x := tensor(chunk.Float32, shape, slices.Repeat([]float64{1}, int(shape.Size())))
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			for b.Loop() {
				job := inmemory.New(128 << 20)
				job.Evaluate(b, reduce.Reduce(job.Builder, reduce.Max, boxSums(b, job, x, 17), []int{0}))
			}
		})
	}
}
