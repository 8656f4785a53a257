package lookup_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/lookup"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/inmemory"
	"outcore/internal/testkit/naive"
)

func input[T any](job *inmemory.Job, elements []T) *exec.Node {
	return job.Input(naive.Tensor{DType: elementwise.TypeOf[T](), Shape: chunk.Shape{int64(len(elements))}, Data: strided.BytesOf(elements)})
}

// The tables are kept for a task, read into the workspace, and searched through an exchange.
var sizes = []struct {
	length int
	budget exec.Budget
}{{1, 1 << 20}, {300, 1 << 20}, {30000, 1 << 20}, {30000, 64 << 10}}

func TestSearchesMatchABinarySearch(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, size := range sizes {
		draw := func(count int) []int64 { // a quarter are one key, whose copies span blocks
			keys := make([]int64, count)
			for i := range keys {
				keys[i] = (rng.Int64N(60000) - 30000) * min(rng.Int64N(4), 1)
			}
			return keys
		}
		table, keys := slices.Sorted(slices.Values(draw(size.length))), append(draw(20000), math.MinInt64, math.MaxInt64)
		below, notAbove, members := make([]int64, len(keys)), make([]int64, len(keys)), make([]bool, len(keys))
		for i, key := range keys {
			below[i] = int64(sort.Search(len(table), func(k int) bool { return table[k] >= key }))
			notAbove[i] = int64(sort.Search(len(table), func(k int) bool { return table[k] > key }))
			members[i] = below[i] < notAbove[i]
		}
		for kind, want := range map[kernel.Search][]byte{
			kernel.Below: strided.BytesOf(below), kernel.NotAbove: strided.BytesOf(notAbove), kernel.Member: strided.BytesOf(members),
		} {
			job := inmemory.New(size.budget)
			found, err := lookup.Search(job.Builder, "search", kind, input(job, table), input(job, keys))
			require.NoError(t, err)
			require.True(t, slices.Equal(want, job.Evaluate(t, found).Data), "%s in %+v", kind, size)
		}
	}
}

func TestATableTooLargeForAnExchangeIsRefused(t *testing.T) {
	b := exec.NewBuilder(16 << 10)
	table := b.Constant(chunk.Int64, chunk.Shape{1 << 40}, make([]byte, 8))
	_, err := lookup.Search(b, "searchsorted", kernel.Below, table, table)
	require.ErrorContains(t, err, "--memory")
}

func TestInterpolationFollowsALineAndKeepsItsEnds(t *testing.T) {
	for _, size := range sizes {
		var places, values []float64
		for i := range size.length {
			places, values = append(places, float64(2*i)), append(values, float64(i*i))
		}
		last := size.length - 1
		xs, want := []float64{-1, math.Inf(-1), places[last], places[last] + 1, math.NaN()}, []float64{-7, -7, values[last], 7, math.NaN()}
		for i := last - 1; i >= 0; i -= 3 {
			xs, want = append(xs, places[i], places[i]+1), append(want, values[i], (values[i]+values[i+1])/2)
		}
		job := inmemory.New(size.budget)
		y, err := lookup.Interpolate(job.Builder, "interp", input(job, places), input(job, append(values, -7, 7)), input(job, xs))
		require.NoError(t, err)
		require.InDeltaSlice(t, want, strided.As[float64](job.Evaluate(t, y).Data), 0, "%+v", size)
	}
}

func TestTheEdgesDecideABin(t *testing.T) {
	var edges []float64
	xs, want := []float64{math.NaN(), math.Inf(1), math.Inf(-1)}, []int32{-1, -1, -1}
	for i := range int32(50) {
		edge := float64(float32(i) * 0.1)
		edges, xs, want = append(edges, edge), append(xs, edge, math.Nextafter(edge, -1)), append(want, min(i, 48), i-1)
	}
	job := inmemory.New(1 << 20)
	require.Equal(t, want, strided.As[int32](job.Evaluate(t, lookup.Bins(job.Builder, "bin", input(job, edges), input(job, xs))).Data))
}

func TestKeysOutsideABitmapAreNotInIt(t *testing.T) {
	job := inmemory.New(1 << 20)
	keys := input(job, []int64{-5, -4, 122, 123, -6, math.MinInt64, math.MaxInt64})
	found := job.Evaluate(t, lookup.Bits(job.Builder, "isin", input(job, []int64{1, math.MinInt64}), keys, -5))
	require.Equal(t, []byte{1, 0, 1, 0, 0, 0, 0}, found.Data)
}
