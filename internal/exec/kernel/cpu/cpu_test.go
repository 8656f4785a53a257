package cpu

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheVariableLowersTheLevelAndNeverRaisesIt(t *testing.T) {
	for _, c := range []struct {
		processor Level
		name      string
		want      Level
	}{{AVX512, "", AVX512}, {AVX512, "avx2", AVX2}, {AVX512, "go", Go}, {AVX2, "avx512", AVX2}, {Go, "avx2", Go}} {
		got, err := lower(c.processor, c.name)
		require.NoError(t, err)
		require.Equal(t, c.want, got)
	}
}

func TestAnUnknownLevelIsAnError(t *testing.T) {
	_, err := lower(AVX2, "sse")
	require.ErrorContains(t, err, `OUTCORE_KERNELS is "sse"`)
}
