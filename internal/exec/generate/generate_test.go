package generate_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/generate"
	"outcore/internal/testkit/inmemory"
)

const count = 100_000

var shape = chunk.Shape{count / 100, 100}

// evaluate returns a tensor's values, which must be the same in small tasks as in one large one.
func evaluate(t *testing.T, build func(b *exec.Builder) *exec.Node) []float64 {
	small, large := inmemory.New(256<<10), inmemory.New(16<<20)
	x := large.Evaluate(t, build(large.Builder))
	require.Equal(t, x.Data, small.Evaluate(t, build(small.Builder)).Data)
	return convert.From[float64](chunk.Float64, x.DType, x.Data)
}

func moments(values []float64) (mean, deviation float64) {
	var sum, squares float64
	for _, x := range values {
		sum, squares = sum+x, squares+x*x
	}
	return sum / count, math.Sqrt(squares/count - sum*sum/count/count)
}

func TestRangesStepAndWrap(t *testing.T) {
	wide := evaluate(t, func(b *exec.Builder) *exec.Node { return generate.IntegerRange(b, chunk.Int64, count, 5, -3) })
	narrow := evaluate(t, func(b *exec.Builder) *exec.Node { return generate.IntegerRange(b, chunk.Uint8, count, 5, -3) })
	floats := evaluate(t, func(b *exec.Builder) *exec.Node { return generate.FloatRange(b, chunk.Float32, count, 1, 1.25) })
	for i := range count {
		require.Equal(t, [3]float64{float64(5 - 3*i), float64(uint8(5 - 3*i)), 1 + float64(i)/4}, [3]float64{wide[i], narrow[i], floats[i]})
	}
}

func TestUniformNumbersNeverRoundUpToTheirBound(t *testing.T) {
	values := evaluate(t, func(b *exec.Builder) *exec.Node { return generate.Uniform(b, chunk.Float16, shape, 1, -1, 3) })
	for _, x := range values {
		require.True(t, x >= -1 && x < 3, x)
	}
	mean, deviation := moments(values)
	require.InDelta(t, 1, mean, 0.02)
	require.InDelta(t, 4/math.Sqrt(12), deviation, 0.02)
}

func TestIntegersAreEquallyLikely(t *testing.T) {
	counts := map[float64]int{}
	for _, x := range evaluate(t, func(b *exec.Builder) *exec.Node { return generate.Integers(b, chunk.Int16, shape, 2, 10, 5) }) {
		counts[x]++
	}
	require.Len(t, counts, 5)
	for x := 10.0; x < 15; x++ {
		require.InEpsilon(t, count/5, counts[x], 0.03)
	}
}

func TestNormalNumbersHaveTheirMeanAndDeviation(t *testing.T) {
	mean, deviation := moments(evaluate(t, func(b *exec.Builder) *exec.Node { return generate.Normal(b, chunk.Float64, shape, 3, 7, 2) }))
	require.InDelta(t, 7, mean, 0.03)
	require.InDelta(t, 2, deviation, 0.03)
}
