package convert

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/awkward"
)

func TestVectorCastsHaveTheBitsOfTheirTwins(t *testing.T) {
	if cpu.Best() == cpu.Go {
		t.Skip("there are no vector kernels here")
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for from := chunk.Bool; from <= chunk.Float64; from++ {
		sources := [][]byte{nil, awkward.Elements(rng, from, 1), awkward.Elements(rng, from, 37), awkward.Elements(rng, from, 50001)}
		if from.Size() == 2 {
			every := make([]uint16, 1<<16)
			for i := range every {
				every[i] = uint16(i)
			}
			sources = append(sources, strided.BytesOf(every))
		}
		for to := chunk.Bool; to <= chunk.Float64; to++ {
			for _, src := range sources {
				for _, level := range cpu.Levels()[1:] {
					compareCasts(t, level, to, from, src)
				}
			}
		}
	}
}

func compareCasts(t *testing.T, level cpu.Level, to, from chunk.DType, src []byte) {
	n := int64(len(src)) / from.Size()
	got, want := make([]byte, (n+1)*to.Size()), make([]byte, (n+1)*to.Size()) // the last element must stay 0
	castAt(level, to, from)(got, src)
	plainCast(to, from)(want, src)
	element := func(all []byte, d chunk.DType, i int64) []byte { return all[i*d.Size():][:d.Size()] }
	for i := range n {
		if !bytes.Equal(element(got, to, i), element(want, to, i)) {
			require.Equal(t, element(want, to, i), element(got, to, i), "%v: %v %x to %v", level, from, element(src, from, i), to)
		}
	}
	require.Equal(t, element(want, to, n), element(got, to, n))
}

func TestFloatsThatNoIntegerHoldsGiveTheSameEverywhere(t *testing.T) {
	src := strided.BytesOf([]float64{math.NaN(), math.Inf(1), -1e19, 1e19, -1.5, 5e9 + 1, 300.9})
	require.Equal(t, []uint8{0, 0, 0, 0, 255, 0, 44}, From[uint8](chunk.Uint8, chunk.Float64, src))
	require.Equal(t, []int32{-1 << 31, -1 << 31, -1 << 31, -1 << 31, -1, -1 << 31, 300}, From[int32](chunk.Int32, chunk.Float64, src))
	require.Equal(t, []uint64{1 << 63, 1 << 63, 1 << 63, 1e19, 1<<64 - 1, 5e9 + 1, 300}, From[uint64](chunk.Uint64, chunk.Float64, src))
}

func TestSixteenBitFloatsRoundOnce(t *testing.T) {
	// Each tie goes to even, and a hair above it, which a float32 would lose, goes up.
	halves := strided.BytesOf([]float64{1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 0x1p-25, 0x1p-25 + 0x1p-60, 65519.99999, 65520})
	require.Equal(t, []uint16{0x3c00, 0x3c01, 0, 1, 0x7bff, 0x7c00}, From[uint16](chunk.Float16, chunk.Float64, halves))
	brains := strided.BytesOf([]float64{1 + 0x1p-8, 1 + 0x1p-8 + 0x1p-40, 0x1p-134, 0x1p-134 + 0x1p-170})
	require.Equal(t, []uint16{0x3f80, 0x3f81, 0, 1}, From[uint16](chunk.BFloat16, chunk.Float64, brains))
}
