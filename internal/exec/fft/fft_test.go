package fft_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/testkit/miniature"
	"outcore/ops"
)

func values(t *testing.T, budget exec.Budget, program string) []complex128 {
	got := miniature.Evaluate(t, budget, program)
	return convert.From[complex128](chunk.Complex128, got.DType, got.Data)
}

// The budgets are tiny, so that lanes are read and transformed in every kind of batch.
func TestTransformsMatchTheirDefinitionAndAreUndone(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		n, lanes, budget := 1+rng.IntN(70), 1+rng.IntN(150), exec.Budget(48<<10<<rng.IntN(6))
		x := fmt.Sprintf("x = random.normal(size=(%d, %d), seed=%d, dtype=%q); ", n, lanes, seed, []string{"f4", "f8"}[seed%2])
		signal, tolerance := values(t, budget, x+"x"), []float64{1e-4, 1e-12}[seed%2]
		for _, name := range []string{"fft", "rfft"} {
			for at, got := range values(t, budget, x+"fft."+name+"(x, axis=0)[::3]") {
				k, want := at/lanes*3, 0i
				for j := range n {
					want += signal[j*lanes+at%lanes] * cmplx.Rect(1, -2*math.Pi*float64(j*k%n)/float64(n))
				}
				require.Less(t, cmplx.Abs(got-want), tolerance, "seed %d, %s", seed, name)
			}
			for at, got := range values(t, budget, fmt.Sprintf("%sfft.i%s(fft.%[2]s(x.T), %d).T", x, name, n)) {
				require.Less(t, cmplx.Abs(got-signal[at]), tolerance, "seed %d, i%s", seed, name)
			}
		}
	}
}

func TestALaneLargerThanATaskIsRefusedWithTheMemoryThatItNeeds(t *testing.T) {
	_, _, err := ops.Compile(ops.Request{Program: "fft.fft(ones(2**24))", Budget: 64 << 20, Outputs: []ops.Output{{}}})
	require.ErrorContains(t, err, "16777216 points needs --memory of about 2.4 GiB")
	require.True(t, errors.As(err, new(exec.LargeChunkError)))

	_, _, err = ops.Compile(ops.Request{Program: "fft.fft(ones(2**25))", Budget: 64 << 20, Outputs: []ops.Output{{}}})
	require.ErrorContains(t, err, "too long for any --memory")
}
