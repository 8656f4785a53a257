package fourier

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/exec/kernel/cpu"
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

func noise(rng *rand.Rand, n int) []complex128 {
	x := make([]complex128, n)
	for i := range x {
		x[i] = complex(rng.NormFloat64(), rng.NormFloat64())
	}
	return x
}

// requireClose allows for a compiler that fuses the twins' products with their sums.
func requireClose(t *testing.T, want, got []complex128) {
	t.Helper()
	for i := range want {
		require.Less(t, cmplx.Abs(got[i]-want[i]), 1e-13, "element %d of %d", i, len(want))
	}
}

func TestTheAssemblyMatchesItsTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{2, 3, 4, 8, 12, 40, 512} {
		for lanes := 1; lanes <= 6; lanes++ {
			input, roots := noise(rng, n*lanes), make([]complex128, n)
			Roots(roots, 2*n)
			run := func(level cpu.Level) []complex128 {
				plan := New(n, make([]complex128, Tables(n)), nil)
				plan.level = level
				x := plan.Forward(slices.Clone(input), make([]complex128, n*lanes), lanes)
				mirrors{low: x[lanes:], high: x[(n-1)*lanes:], roots: roots[1 : n/2+1], lanes: lanes, half: 0.25}.untangle(level)
				return x
			}
			requireClose(t, run(cpu.Go), run(cpu.Best()))
		}
	}
}

func TestUntanglingGivesTheSpectrumOfARealSignal(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	const lanes = 4
	for _, n := range []int{1, 2, 5, 16} {
		pairs, signal, roots := noise(rng, (n+1)*lanes), make([]complex128, 2*n*lanes), make([]complex128, n+1)
		for i, z := range pairs[:n*lanes] {
			at := i/lanes*2*lanes + i%lanes
			signal[at], signal[at+lanes] = complex(real(z), 0), complex(imag(z), 0)
		}
		want := New(2*n, make([]complex128, Tables(2*n)), nil).Forward(signal, slices.Clone(signal), lanes)
		got := New(n, make([]complex128, Tables(n)), nil).Forward(pairs, slices.Clone(pairs), lanes)
		Roots(roots, 2*n)
		Untangle(got, roots, n, lanes, 1)
		requireClose(t, want[:(n+1)*lanes], got)
	}
}
