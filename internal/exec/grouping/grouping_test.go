package grouping_test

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
	"outcore/internal/exec/grouping"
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

// foldPlainly folds one group's floats by the definitions.
func foldPlainly(f grouping.Fold, members []float64) float64 {
	numbers := members
	if f.SkipNaN {
		numbers = slices.DeleteFunc(slices.Clone(members), math.IsNaN)
	}
	sum, squares, count := 0.0, 0.0, float64(len(numbers))
	for _, x := range numbers {
		sum += x
	}
	for _, x := range numbers {
		squares += (x - sum/count) * (x - sum/count)
	}
	switch {
	case f.Kind == grouping.Count:
		return count
	case f.Kind == grouping.Sum:
		return sum
	case f.Kind == grouping.Mean:
		return sum / count
	case f.Kind == grouping.Variance:
		return squares / count
	case f.Kind == grouping.Min && count == 0:
		return math.NaN()
	case f.Kind == grouping.Min:
		return slices.Min(numbers)
	case count == 0:
		return -1
	}
	best := slices.Max(numbers)
	return float64(slices.IndexFunc(members, func(x float64) bool { return x == best || math.IsNaN(x) && math.IsNaN(best) }))
}

func TestFoldsMatchTheirDefinitionsInScansAndExchanges(t *testing.T) {
	folds := []grouping.Fold{{Kind: grouping.Count}, {Kind: grouping.Sum}}
	for _, kind := range []grouping.Kind{grouping.Mean, grouping.Variance, grouping.Min, grouping.ArgMax} {
		folds = append(folds, grouping.Fold{Kind: kind}, grouping.Fold{Kind: kind, SkipNaN: true})
	}
	exchanges, cases := 0, 400
	for seed := range cases {
		rng, f := rand.New(rand.NewPCG(uint64(seed), 0)), folds[seed%len(folds)]
		outer, inner := 1+rng.Int64N(2)*rng.Int64N(4), 1+rng.Int64N(2)*rng.Int64N(40)
		if f.Kind == grouping.Count {
			outer, inner = 1, 1
		}
		length := 1 + rng.Int64N(30000/outer/inner)
		size := 1 + rng.Int64N([]int64{8, 2 * length}[rng.IntN(2)])
		labels, values, members := make([]float64, length), make([]float64, outer*length*inner), make([][]float64, outer*size*inner)
		for i := range labels { // half are in one group
			labels[i] = float64((rng.Int64N(size+2) - 1) * rng.Int64N(2))
		}
		for i := range int64(len(values)) {
			if values[i] = float64(rng.IntN(2000)); rng.IntN(300) == 0 {
				values[i] = math.NaN()
			}
			if group := int64(labels[i/inner%length]); group >= 0 && group < size {
				at := (i/inner/length*size+group)*inner + i%inner
				members[at] = append(members[at], values[i])
			}
		}

		job, d := inmemory.New(16<<10<<rng.IntN(6)), []chunk.DType{chunk.Float16, chunk.Float32, chunk.Float64}[rng.IntN(3)]
		groups := grouping.Groups{Labels: job.Input(tensor(chunk.Int32, chunk.Shape{length}, labels)), Size: size}
		var x *exec.Node
		if f.Kind != grouping.Count {
			x, groups.Axis = job.Input(tensor(d, chunk.Shape{outer, length, inner}, values)), 1
		}
		result, exchanged := grouping.Reduce(job.Builder, "group", f, x, groups)
		if exchanged {
			exchanges++
		}
		step := 1 + rng.Int64N(3)
		kept := strided.CeilDiv(size, step)
		folded := job.Evaluate(t, view.Slice(job.Builder, result, groups.Axis, 0, step, kept))
		for i, got := range convert.From[float64](chunk.Float64, folded.DType, folded.Data) {
			at := int64(i)
			want := foldPlainly(f, members[(at/inner/kept*size+at/inner%kept*step)*inner+at%inner])
			if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-9*(1+math.Abs(want)) {
				require.Fail(t, fmt.Sprintf("seed %d, %+v: element %d is %v, want %v", seed, f, i, got, want))
			}
		}
	}
	require.Greater(t, exchanges, cases/8)
	require.Less(t, exchanges, cases*7/8)
}

func TestVarianceLosesNothingToALargeMean(t *testing.T) {
	const length = 40000
	values := make([]float64, length)
	for i := range values {
		values[i] = 1e9 + float64(i%2)
	}
	job := inmemory.New(32 << 10)
	groups := grouping.Groups{Labels: job.Builder.Constant(chunk.Int8, chunk.Shape{length}, []byte{0}), Size: 1}
	x := job.Input(tensor(chunk.Float64, chunk.Shape{length}, values))
	result, _ := grouping.Reduce(job.Builder, "var", grouping.Fold{Kind: grouping.Variance}, x, groups)
	require.InDelta(t, 0.25, strided.As[float64](job.Evaluate(t, result).Data)[0], 1e-6)
}

func TestFewGroupsAreOneScanAndManyAreOneSpill(t *testing.T) {
	const length = 1 << 18
	labels := make([]float64, length)
	for size, mostSpilled := range map[int64]int64{12: length / 8, length: 2 * length * 8 * 5 / 8} {
		for i := range labels {
			labels[i] = float64(int64(i) * 7919 % size)
		}
		job := inmemory.New(1 << 20)
		by, x := tensor(chunk.Int32, chunk.Shape{length}, labels), tensor(chunk.Float32, chunk.Shape{length}, labels)
		result, _ := grouping.Reduce(job.Builder, "mean", grouping.Fold{Kind: grouping.Mean}, job.Input(x), grouping.Groups{Labels: job.Input(by), Size: size})
		means := strided.As[float64](job.Evaluate(t, result).Data)
		require.InDelta(t, size-1, means[size-1], 0)
		require.EqualValues(t, length*8, job.Read)
		require.Less(t, job.Spilled, mostSpilled)
	}
}

func TestSortOrdersByGroupAndThenByValue(t *testing.T) {
	for _, d := range []chunk.DType{chunk.Int8, chunk.Float32, chunk.Float64, chunk.Int64} {
		job, shape := inmemory.New(1<<20), chunk.Shape{7}
		labels := job.Input(tensor(chunk.Int16, shape, []float64{1, -1, 0, 1, 2, 0, 1}))
		sorted := grouping.Sort(job.Builder, job.Input(tensor(d, shape, []float64{3, -9, 5, -4, -8, -1, 0})), grouping.Groups{Labels: labels, Size: 2})
		require.Equal(t, tensor(d, shape, []float64{-1, 5, -4, 0, 3, -9, -8}), job.Evaluate(t, sorted))
	}
}
