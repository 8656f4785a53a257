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
	"outcore/internal/exec/convert"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func tensor(d chunk.DType, shape chunk.Shape, values []float64) naive.Tensor {
	x := naive.Tensor{DType: d, Shape: shape, Data: make([]byte, shape.Size()*d.Size())}
	convert.Cast(d, chunk.Float64)(x.Data, strided.BytesOf(values))
	return x
}

func floats(x naive.Tensor) []float64 {
	values := make([]float64, x.Shape.Size())
	convert.Cast(chunk.Float64, x.DType)(strided.BytesOf(values), x.Data)
	return values
}

// foldWindow folds one window in the plainest way.
func foldWindow(kind reduce.Kind, window []float64) (result float64) {
	if kind == reduce.NaNSum || kind == reduce.Count || kind == reduce.NaNMin || kind == reduce.NaNMax {
		window = slices.DeleteFunc(window, math.IsNaN)
	}
	switch {
	case kind == reduce.Count:
		return float64(len(window))
	case kind == reduce.Sum || kind == reduce.RealSum || kind == reduce.NaNSum:
		for _, x := range window {
			result += x
		}
		return result
	case len(window) == 0:
		return math.NaN()
	case kind == reduce.Min || kind == reduce.NaNMin:
		return slices.Min(window)
	}
	return slices.Max(window)
}

func TestRollingFoldsEachWindow(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	kinds := []reduce.Kind{reduce.Sum, reduce.RealSum, reduce.Min, reduce.Max, reduce.NaNMin, reduce.NaNMax, reduce.NaNSum, reduce.Count}
	for trial := range 1500 {
		kind, d := kinds[rng.IntN(len(kinds))], chunk.Bool+chunk.DType(rng.IntN(int(chunk.Complex128)))
		if d.Kind() == chunk.Complex {
			kind = reduce.Sum
		}
		shape := chunk.Shape{1 + rng.Int64N(4), 1 + rng.Int64N(40), 1 + rng.Int64N(5)}[:1+rng.IntN(3)]
		axis := rng.IntN(len(shape))
		shape[axis] = 1 + rng.Int64N(8<<rng.IntN(9))
		window, values := 1+rng.Int64N(min(shape[axis], 4<<rng.IntN(10))), make([]float64, shape.Size())
		for i := range values {
			if values[i] = float64(rng.IntN(100)); d.Kind() == chunk.Float && rng.Int64N(4*window) == 0 {
				values[i] = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[rng.IntN(3)]
			}
		}
		x, job := tensor(d, shape, values), inmemory.New(exec.Budget(32<<10<<rng.IntN(7)))
		values = floats(x)
		input := job.Input(x)
		rolled := Rolling(job.Builder, kind, input, axis, window)
		require.Equal(t, reduce.Reduce(job.Builder, kind, input, []int{axis}).DType, rolled.DType)
		require.Equal(t, shape.With(axis, shape[axis]-window+1), rolled.Shape)

		start, step := rng.Int64N(rolled.Shape[axis])*int64(trial%2), []int64{1, 1, 3, 50, 1500}[trial%5]
		count := strided.CeilDiv(rolled.Shape[axis]-start, step)
		got, inner := floats(job.Evaluate(t, view.Slice(job.Builder, rolled, axis, start, step, count))), shape[axis+1:].Size()
		for i := int64(0); i < int64(len(got)); i += 1 + rng.Int64N(1+window/8) {
			first, elements := (i/inner/count*shape[axis]+start+i/inner%count*step)*inner+i%inner, make([]float64, window)
			for j := range window {
				elements[j] = values[first+j*inner]
			}
			if want := foldWindow(kind, elements); want != got[i] && !(math.IsNaN(want) && math.IsNaN(got[i])) {
				t.Fatalf("trial %d, %s of %d along axis %d of %v %v: result %d is %v, want %v", trial, kind, window, axis, shape, d, i, got[i], want)
			}
		}
	}
}

func TestASumDoesNotDriftAfterAHugeValue(t *testing.T) {
	for _, window := range []int64{5, 3000} {
		for _, huge := range []float64{1e300, math.Inf(1), math.NaN()} {
			values, job := slices.Repeat([]float64{0.25}, 10000), inmemory.New(256<<10)
			values[3500] = huge
			sums := floats(job.Evaluate(t, Rolling(job.Builder, reduce.Sum, job.Input(tensor(chunk.Float64, chunk.Shape{10000}, values)), 0, window)))
			for i, sum := range sums {
				want := 0.25 * float64(window)
				if i <= 3500 && int64(i)+window > 3500 {
					want = huge
				}
				require.Equal(t, fmt.Sprint(want), fmt.Sprint(sum))
			}
		}
	}
}

func TestASumHasTheSameBitsInAnyRead(t *testing.T) {
	rng, values := rand.New(rand.NewPCG(3, 4)), make([]float64, 20000)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	for _, window := range []int64{13, 2500} {
		from := func(start int64) []float64 {
			job := inmemory.New(256 << 10)
			rolled := Rolling(job.Builder, reduce.Sum, job.Input(tensor(chunk.Float64, chunk.Shape{20000}, values)), 0, window)
			return floats(job.Evaluate(t, view.Slice(job.Builder, rolled, 0, start, 1, rolled.Shape[0]-start)))
		}
		require.Equal(t, from(0)[777:], from(777))
	}
}

func TestWhatIsReadDoesNotGrowWithTheWindow(t *testing.T) {
	for _, shape := range []chunk.Shape{{1 << 20}, {1 << 12, 256}} {
		x := tensor(chunk.Float32, shape, make([]float64, shape.Size()))
		for window, reads := range map[int64]float64{3: 1.15, 31: 1.15, shape[0]/8 + 1: 3.2, shape[0]/2 - 1: 3.2} {
			job := inmemory.New(16 << 20)
			job.Evaluate(t, Rolling(job.Builder, reduce.Max, job.Input(x), 0, window))
			require.Less(t, float64(job.Read), reads*float64(len(x.Data)), "a window of %d in %v", window, shape)
			require.Less(t, job.Spilled, int64(len(x.Data))/8)
		}
	}
}

func BenchmarkRolling(b *testing.B) {
	for _, shape := range []chunk.Shape{{1 << 23}, {1 << 11, 1 << 12}} {
		x := tensor(chunk.Float32, shape, make([]float64, shape.Size()))
		for _, window := range []int64{3, 31, 365, shape[0] / 4} {
			b.Run(fmt.Sprint(shape, window), func(b *testing.B) {
				for b.Loop() {
					job := inmemory.New(128 << 20)
					job.Evaluate(b, reduce.Reduce(job.Builder, reduce.Max, Rolling(job.Builder, reduce.Sum, job.Input(x), 0, window), []int{0}))
				}
			})
		}
	}
}
