package sketch

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStepIsTheLeastThatLeaves512Points(t *testing.T) {
	for length, want := range map[int64]int64{1: 1, 512: 1, 513: 2, 1024: 2, 1 << 62: 1 << 53} {
		require.Equal(t, want, Step(length), length)
	}
}
