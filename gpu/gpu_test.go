package gpu_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/gpu"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

func TestAMissingLibraryIsNamed(t *testing.T) {
	t.Setenv("OUTCORE_GPU_LIBRARY", "absent.so")
	_, err := gpu.Open(0)
	require.ErrorContains(t, err, "no GPU library at absent.so")
}

func TestASessionSorts(t *testing.T) {
	if os.Getenv("OUTCORE_GPU_LIBRARY") == "" {
		t.Skip("OUTCORE_GPU_LIBRARY is not set; \"make -C gpu host\" builds a library that needs no card")
	}
	card, err := gpu.Open(0)
	require.NoError(t, err)
	sessions, err := card.Sessions(1, 1<<20)
	require.NoError(t, err)
	defer sessions[0].Close()
	words := []int32{3, -1, 9, 2}
	ran, err := sessions[0].Sort(kernel.Words{Data: strided.BytesOf(words), Width: 4}, 2)
	require.NoError(t, err)
	require.True(t, ran)
	require.Equal(t, []int32{-1, 3, 2, 9}, words)
	require.False(t, card.Faulted())
}
