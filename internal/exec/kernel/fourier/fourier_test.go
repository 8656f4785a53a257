package fourier

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryKindOfLengthMatchesTheDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	lengths := []int{128, 360, 23 * 23, 1009, 2 * 29 * 31, 3 * 4096, 10007}
	for n := 1; n <= 64; n++ {
		lengths = append(lengths, n)
	}
	for _, n := range lengths {
		lanes := 1 + rng.IntN(3)
		x, y := make([]complex128, Span(n)*lanes), make([]complex128, Span(n)*lanes)
		plan := New(n, make([]complex128, Tables(n)), y)
		for i := range x {
			x[i] = complex(rng.NormFloat64(), rng.NormFloat64())
		}
		input := slices.Clone(x)
		got := plan.Forward(x, y, lanes)
		for range min(4*n, 40) {
			k, lane, want := rng.IntN(n), rng.IntN(lanes), 0i
			for j := range n {
				want += input[j*lanes+lane] * cmplx.Rect(1, -2*math.Pi*float64(j*k%n)/float64(n))
			}
			require.Less(t, cmplx.Abs(got[k*lanes+lane]-want), 2e-14*math.Sqrt(float64(n)), "element %d of %d", k, n)
		}
	}
}
