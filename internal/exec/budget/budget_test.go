package budget

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/exec"
)

func TestSlotsFitTheMemoryWithTheFixedCosts(t *testing.T) {
	for _, memory := range []int64{Least, 512 << 20, 64 << 30} {
		for _, threads := range []int{1, 2, 64} {
			b, err := Divide(memory, threads, 0)
			require.NoError(t, err)
			require.True(t, b.Slots >= 1 && b.Slots <= threads)
			require.LessOrEqual(t, int64(b.Slots)*(int64(b.Task)*4/3+slotBytes)+code+heap, memory)
		}
	}
}

func TestLargerTasksTakeSlotsAway(t *testing.T) {
	many, err := Divide(512<<20, 8, 0)
	require.NoError(t, err)
	few, err := Divide(512<<20, 8, 2*many.Task)
	require.NoError(t, err)
	require.Less(t, few.Slots, many.Slots)
	require.GreaterOrEqual(t, few.Task, 2*many.Task)

	_, err = Divide(512<<20, 8, exec.Budget(512<<20))
	require.ErrorContains(t, err, "too small for this job's tasks")
	_, err = Divide(Least-1, 1, 0)
	require.ErrorContains(t, err, "the least is 128 MiB")
}
