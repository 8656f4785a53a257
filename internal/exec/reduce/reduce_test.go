package reduce_test

import (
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

// smallIntegers returns a tensor of any type whose sums are exact, with its values. A few floats are NaN.
func smallIntegers(rng *rand.Rand) (naive.Tensor, []float64) {
	d, shape := chunk.Bool+chunk.DType(rng.IntN(int(chunk.Complex128))), make(chunk.Shape, 1+rng.IntN(6))
	for axis := range shape {
		shape[axis] = 1 + rng.Int64N(4)
	}
	shape[rng.IntN(len(shape))] = 1 + rng.Int64N(30000/shape.Size())
	values, rarity := make([]float64, shape.Size()), 2<<rng.IntN(16)
	for i := range values {
		if values[i] = float64(rng.IntN(100)); d.Kind() == chunk.Float && rng.IntN(rarity) == 0 {
			values[i] = math.NaN()
		}
	}
	x := naive.Tensor{DType: d, Shape: shape, Data: make([]byte, shape.Size()*d.Size())}
	convert.Cast(d, chunk.Float64)(x.Data, strided.BytesOf(values))
	return x, floats(x)
}

// floats returns a tensor's real parts, with -1 for a NaN so that they can be compared.
func floats(x naive.Tensor) []float64 {
	values := make([]float64, x.Shape.Size())
	convert.Cast(chunk.Float64, x.DType)(strided.BytesOf(values), x.Data)
	for i, value := range values {
		if math.IsNaN(value) {
			values[i] = nan
		}
	}
	return values
}

const nan = -1

func foldLane(kind reduce.Kind, lane []float64) (result float64) {
	firstNaN := slices.Index(lane, nan)
	numbers := slices.DeleteFunc(slices.Clone(lane), func(x float64) bool { return x == nan })
	switch kind {
	case reduce.Count:
		return float64(len(numbers))
	case reduce.ArgMin, reduce.ArgMax:
		if firstNaN >= 0 {
			return float64(firstNaN)
		} else if kind == reduce.ArgMin {
			return float64(slices.Index(lane, slices.Min(lane)))
		}
		return float64(slices.Index(lane, slices.Max(lane)))
	case reduce.Sum, reduce.RealSum, reduce.Min, reduce.Max:
		if firstNaN >= 0 {
			return nan
		}
	case reduce.NaNMin, reduce.NaNMax:
		if len(numbers) == 0 {
			return nan
		}
	}
	switch kind {
	case reduce.Min, reduce.NaNMin:
		return slices.Min(numbers)
	case reduce.Max, reduce.NaNMax:
		return slices.Max(numbers)
	}
	for _, x := range numbers {
		result += x
	}
	return result
}

func TestReduceFoldsAnyAxes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	kinds := []reduce.Kind{
		reduce.Sum, reduce.RealSum, reduce.NaNSum, reduce.Count, reduce.Min, reduce.Max, reduce.NaNMin, reduce.NaNMax, reduce.ArgMin, reduce.ArgMax,
	}
	for trial := range 500 {
		x, values := smallIntegers(rng)
		kind, axes := kinds[rng.IntN(len(kinds))], rng.Perm(len(x.Shape))[:1+rng.IntN(len(x.Shape))]
		if x.DType.Kind() == chunk.Complex {
			kind = reduce.Sum
		} else if kind == reduce.ArgMin || kind == reduce.ArgMax {
			axes = axes[:1]
		}
		job := inmemory.New(exec.Budget(16 << 10 << rng.IntN(8)))
		got := job.Evaluate(t, reduce.Reduce(job.Builder, kind, job.Input(x), axes))

		lanes, places := make([][]float64, got.Shape.Size()), strided.Dense(nil, 1, got.Shape).Broadcast(x.Shape)
		for i, value := range values {
			lane, rest := int64(0), int64(i)
			for _, axis := range slices.Backward(places.Axes) {
				lane, rest = lane+rest%axis.Len*axis.Stride, rest/axis.Len
			}
			lanes[lane] = append(lanes[lane], value)
		}
		want := make([]float64, len(lanes))
		for i, lane := range lanes {
			want[i] = foldLane(kind, lane)
		}
		require.True(t, slices.Equal(want, floats(got)), "trial %d: %s of %v %v along %v", trial, kind, x.Shape, x.DType, axes)
		require.Equal(t, int64(len(x.Data)), job.Read)
	}
}

func TestCumulativeSumCanBeReadFromAnywhere(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 300 {
		x, sums := smallIntegers(rng)
		axis := rng.IntN(len(x.Shape))
		length, inner := x.Shape[axis], x.Shape[axis+1:].Size()
		start, step := rng.Int64N(length)*int64(trial%2), []int64{1, 1, 3, 700}[rng.IntN(4)]
		var want []float64
		for i := range x.Shape.Size() {
			at := i / inner % length
			if at > 0 && sums[i] != nan {
				if sums[i] += sums[i-inner]; sums[i-inner] == nan {
					sums[i] = nan
				}
			}
			if at >= start && (at-start)%step == 0 {
				want = append(want, sums[i])
			}
		}
		job := inmemory.New(exec.Budget(16 << 10 << rng.IntN(8)))
		all := reduce.CumulativeSum(job.Builder, job.Input(x), axis)
		got := job.Evaluate(t, view.Slice(job.Builder, all, axis, start, step, strided.CeilDiv(length-start, step)))
		require.True(t, slices.Equal(want, floats(got)), "trial %d: %v %v along %d", trial, x.Shape, x.DType, axis)
	}
}

func TestSumsOfFloat32AccumulateInFloat64(t *testing.T) {
	values := slices.Repeat([]float32{1}, 100000)
	values[0] = 1 << 30
	job := inmemory.New(1 << 20)
	x := job.Input(naive.Tensor{DType: chunk.Float32, Shape: chunk.Shape{100000}, Data: strided.BytesOf(values)})
	require.Equal(t, []float64{1<<30 + 99999}, floats(job.Evaluate(t, reduce.Reduce(job.Builder, reduce.Sum, x, []int{0}))))
}
