package taps

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/exec/kernel/cpu"
)

func TestEveryLevelGivesTheBitsOfASumInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 600 {
		count, reach := rng.IntN(300), 1+rng.Int64N(40)
		s := &Sum[float64]{First: rng.NormFloat64(), Pairing: Pairing(trial % 3), Divisor: float64(rng.IntN(4))}
		for range rng.IntN(9) {
			s.Taps = append(s.Taps, Tap[float64]{rng.Int64N(reach), rng.Int64N(reach), rng.NormFloat64()})
		}
		src, first := make([]float64, count+int(reach)), rng.Int64N(reach)
		for i := range src {
			src[i] = rng.NormFloat64()
		}
		want := slices.Clone(src)
		for i := range int64(count) {
			want[i] = src[i+first] * s.First
			for _, tap := range s.Taps {
				a, b := src[i+tap.A], src[i+tap.B]
				want[i] += float64([]float64{a, a + b, a - b}[s.Pairing] * tap.Weight)
			}
			want[i] /= max(s.Divisor, 1)
		}
		for _, level := range cpu.Levels() {
			got := slices.Clone(src)
			Vector(level, s)(got[:count], got[first:], got)
			require.Equal(t, want, got, "trial %d in %v", trial, level)
		}
	}
}
