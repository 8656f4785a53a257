package sorting

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func floats(x naive.Tensor) []float64 {
	values := make([]float64, x.Shape.Size())
	convert.Cast(chunk.Float64, x.DType)(strided.BytesOf(values), x.Data)
	return values
}

func ofFloats(shape chunk.Shape, values []float64) naive.Tensor {
	return naive.Tensor{DType: chunk.Float64, Shape: shape, Data: strided.BytesOf(values)}
}

// sortedLanes returns the positions that sort each column of a matrix stably, with NaN last, and the values at them.
func sortedLanes(x naive.Tensor, descending bool) (positions, sorted [][]float64) {
	values, lanes := floats(x), int(x.Shape[1])
	for lane := range lanes {
		order := make([]float64, x.Shape[0])
		for i := range order {
			order[i] = float64(i)
		}
		at := func(i float64) float64 { return values[int(i)*lanes+lane] }
		slices.SortFunc(order, func(i, j float64) int { // cmp.Compare puts NaN first, so compare backwards
			if descending {
				return cmp.Or(cmp.Compare(at(j), at(i)), cmp.Compare(i, j))
			}
			return cmp.Or(cmp.Compare(-at(j), -at(i)), cmp.Compare(i, j))
		})
		positions, sorted = append(positions, slices.Clone(order)), append(sorted, order)
		for i, position := range order {
			order[i] = at(position)
		}
	}
	return positions, sorted
}

func same(a, b []float64) bool { return slices.Compare(a, b) == 0 }

func TestNarrowTypesSortByCounting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	types := []chunk.DType{chunk.Bool, chunk.Int8, chunk.Uint8, chunk.Int16, chunk.Uint16, chunk.Float16, chunk.BFloat16}
	for trial := range 56 {
		d, descending := types[trial%len(types)], rng.IntN(2) == 0
		x := naive.Random(rng, d, chunk.Shape{[]int64{600, 20000, 100000}[trial%3] + rng.Int64N(99), 1 + rng.Int64N(2)})
		positions, sorted := sortedLanes(x, descending)
		job := inmemory.New(1600 << 10)
		start, step := rng.Int64N(500), []int64{1, 1, 7}[rng.IntN(3)]
		all := view.MoveAxis(job.Builder, Sort(job.Builder, job.Input(x), 0, descending), 0, 1)
		got := job.Evaluate(t, view.Slice(job.Builder, all, 1, start, step, strided.CeilDiv(x.Shape[0]-start, step)))
		var want []float64
		for _, lane := range sorted {
			for i := start; i < x.Shape[0]; i += step {
				want = append(want, lane[i])
			}
		}
		require.True(t, same(want, floats(got)), "trial %d: sort of %v %v", trial, x.Shape, d)

		job = inmemory.New(1600 << 10)
		got = job.Evaluate(t, view.MoveAxis(job.Builder, Argsort(job.Builder, job.Input(x), 0, descending), 0, 1))
		require.True(t, same(slices.Concat(positions...), floats(got)), "trial %d: argsort of %v %v", trial, x.Shape, d)
	}
}

func TestALongLaneIsSpilledOnce(t *testing.T) {
	x := naive.Random(rand.New(rand.NewPCG(11, 12)), chunk.Int64, chunk.Shape{300000})
	job := inmemory.New(2 << 20)
	got := job.Evaluate(t, Sort(job.Builder, job.Input(x), 0, false))
	require.True(t, slices.Equal(slices.Sorted(slices.Values(strided.As[int64](x.Data))), strided.As[int64](got.Data)))
	require.InEpsilon(t, len(x.Data), job.Spilled, 0.05)
}

func TestALongNarrowLaneIsReadOnceAndNotSpilled(t *testing.T) {
	x := naive.Random(rand.New(rand.NewPCG(3, 4)), chunk.Uint8, chunk.Shape{1 << 20})
	job := inmemory.New(256 << 10)
	got := job.Evaluate(t, Sort(job.Builder, job.Input(x), 0, false))
	require.True(t, bytes.Equal(slices.Sorted(slices.Values(x.Data)), got.Data))
	require.Equal(t, int64(len(x.Data)), job.Read)
	require.Less(t, job.Spilled, int64(len(x.Data))/100)
}

// checkPicks compares Pick along the first axis of a matrix with a sort, for the ranks around some fractions of counts.
func checkPicks(t *testing.T, job *inmemory.Job, x naive.Tensor, counts []int64, fractions ...float64) {
	t.Helper()
	ranks := func(count int64) (ranks []int64) {
		for _, fraction := range fractions {
			below := int64(float64(count-1) * fraction)
			ranks = append(ranks, below, min(below+1, count-1))
		}
		return ranks
	}
	b := job.Builder
	given := b.Literal(chunk.Int64, chunk.Shape{x.Shape[1], 1}, strided.BytesOf(counts))
	got := job.Evaluate(t, Pick(b, view.MoveAxis(b, job.Input(x), 0, 1), given, ranks))
	var want []float64
	_, sorted := sortedLanes(x, false)
	for i, lane := range sorted {
		for _, rank := range ranks(counts[i]) {
			want = append(want, lane[rank])
		}
	}
	require.True(t, same(want, floats(got)), "%v of %v %v in tasks of %d", fractions, x.Shape, x.DType, b.Budget)
}

func TestPickFindsTheRanksOfAnyLane(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for trial := range 260 {
		shape := []chunk.Shape{{1 + rng.Int64N(9), 900}, {1 + rng.Int64N(900), 20}, {5000 + rng.Int64N(20000), 1 + rng.Int64N(2)}}[min(trial%4, 2)]
		x, counts := naive.Random(rng, chunk.Bool+chunk.DType(trial%int(chunk.Float64)), shape), make([]int64, shape[1])
		for i := range counts {
			counts[i] = shape[0] - rng.Int64N(shape[0])*int64(trial%3/2)
		}
		fractions := make([]float64, []int{1, 1, 2, 3, 30}[rng.IntN(5)])
		for i := range fractions {
			fractions[i] = []float64{0, 0.5, 1, rng.Float64(), rng.Float64()}[rng.IntN(5)]
		}
		checkPicks(t, inmemory.New(exec.Budget(16<<10<<rng.IntN(5))), x, counts, fractions...)
	}
}

func TestAMedianReadsALongLaneOnceAndSpillsLittle(t *testing.T) {
	const n = 300000
	rng := rand.New(rand.NewPCG(7, 8))
	for name, value := range map[string]func() float64{"distinct": rng.NormFloat64, "tied": func() float64 { return float64(rng.IntN(2)) }} {
		values, job := make([]float64, n), inmemory.New(2<<20)
		for i := range values {
			values[i] = value()
		}
		checkPicks(t, job, ofFloats(chunk.Shape{n, 1}, values), []int64{n}, 0.5)
		require.Less(t, job.Read, int64(8*n*1.01), name)
		require.Less(t, job.Spilled, int64(8*n/4), name)
	}
}

func TestAMedianIsRightWhenTheSampleMisleads(t *testing.T) {
	const n = 64 * leastSamples
	for _, planted := range []float64{math.Inf(-1), math.Inf(1)} {
		rng, values, job := rand.New(rand.NewPCG(9, 10)), make([]float64, n), inmemory.New(64<<10)
		for i := range values {
			values[i] = 1 + rng.Float64()
		}
		const each = min(samplesPerRead, leastSamples/16)
		for first := int64(0); first < leastSamples; first += each {
			for i, places := int64(0), scattered(first, each, 64); i < each; i++ {
				values[places.At(i)] = planted
			}
		}
		checkPicks(t, job, ofFloats(chunk.Shape{n, 1}, values), []int64{n}, 0.5)
		require.Greater(t, job.Read, int64(2*8*n), "the band should have missed")
	}
}
