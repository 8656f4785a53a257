package job_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
)

func TestAProcessHoldsOnePlanOfAJob(t *testing.T) {
	spec := func() *job.Spec { return &job.Spec{Program: "x = arange(9); x[x > 4]", Budget: 1 << 20} }
	first, _, err := spec().Compile(nil)
	require.NoError(t, err)
	again, _, err := spec().Compile([]int64{})
	require.NoError(t, err)
	require.Same(t, first, again)

	longer, results, err := spec().Compile([]int64{4})
	require.NoError(t, err)
	require.True(t, first.Partial)
	require.False(t, longer.Partial)
	require.EqualValues(t, 4, results[0].Shape.Size())
}
