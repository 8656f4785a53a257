package ops_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/gpu"
	"outcore/internal/exec"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the random programs")
	programs  = flag.Uint64("programs", 700, "how many random programs to run")
)

// The budgets are tiny, so that these small tensors take the plans that huge ones do.
func TestRandomProgramsMatchTheNaiveEvaluator(t *testing.T) {
	runRandomPrograms(t, exec.Offload{}, 16<<10)
}

func TestRandomProgramsOnTheGPULibrary(t *testing.T) {
	if os.Getenv("OUTCORE_GPU_LIBRARY") == "" {
		t.Skip("OUTCORE_GPU_LIBRARY is not set")
	}
	card, err := gpu.Open(0)
	require.NoError(t, err)
	sessions, err := card.Sessions(1, 1<<20)
	require.NoError(t, err)
	defer sessions[0].Close()
	require.Greater(t, runRandomPrograms(t, exec.Offload{Device: sessions[0], Always: true}, 64<<10), *programs/2)
}

// runRandomPrograms returns how many of them used the device.
func runRandomPrograms(t *testing.T, offload exec.Offload, least exec.Budget) (offloaded uint64) {
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := naive.NewCase(rng, 20000)
		m := &miniature.Runner{Budget: least << rng.IntN(7), Offload: offload, Inputs: map[string]naive.Tensor{"x": c.Input}}
		if rng.IntN(2) == 0 {
			m.Cells = map[string]chunk.Shape{"x": naive.RandomCell(rng, c.Input.Shape, m.Budget.Tile()/c.Input.DType.Size())}
			m.Packed = rng.IntN(2) == 0
		}
		output := ops.Output{Blocks: rng.IntN(2) == 0}
		if rng.IntN(2) == 0 {
			output.Chunk = naive.RandomCell(rng, c.Want.Shape, int64(m.Budget)/6/c.Want.DType.Size())
		}
		got, err := m.Run(m.Request(c.Program, output))
		if err == nil {
			err = c.Check(got)
		}
		require.NoError(t, err, "seed %d, budget %d, x is %v %v:\n%.1000s", seed, m.Budget, c.Input.DType, c.Input.Shape, c.Program)
		miniature.RequireWholeChunks(t, m.Plan.Stages[len(m.Plan.Stages)-1])
		if m.Offload.Used {
			offloaded++
		}
	}
	return offloaded
}
