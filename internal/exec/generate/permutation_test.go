package generate_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/exec"
	"outcore/internal/exec/generate"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/inmemory"
)

func permutation(t *testing.T, budget exec.Budget, count int64, seed uint64) []int64 {
	job := inmemory.New(budget)
	return strided.As[int64](job.Evaluate(t, generate.Permutation(job.Builder, count, seed)).Data)
}

func TestAPermutationHasEachNumberOnceWhateverTheTiles(t *testing.T) {
	for _, count := range []int64{1, 2, 4096, 4097, 50000} {
		order := permutation(t, 16<<10, count, 7)
		require.Equal(t, order, permutation(t, 1<<20, count, 7))
		for i, value := range slices.Sorted(slices.Values(order)) {
			require.Equal(t, int64(i), value)
		}
	}
}

func TestEveryOrderOfAFewIsAsLikely(t *testing.T) {
	const orders, each = 24, 50
	seen := map[[4]int64]float64{}
	for seed := range uint64(orders * each) {
		seen[[4]int64(permutation(t, 16<<10, 4, seed))]++
	}
	var chiSquared float64
	for _, count := range seen {
		chiSquared += math.Pow(count-each, 2) / each
	}
	require.Len(t, seen, orders)
	require.Less(t, chiSquared, 50.0) // passed by chance 999 times in 1,000
}
