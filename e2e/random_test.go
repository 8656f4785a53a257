package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/testkit/naive"
)

func commas(shape chunk.Shape) string {
	return strings.Trim(strings.ReplaceAll(fmt.Sprint([]int64(shape)), " ", ","), "[]")
}

func randomChunk(rng *rand.Rand, shape chunk.Shape) string {
	cell := make(chunk.Shape, len(shape))
	for axis, n := range shape {
		cell[axis] = n/6 + 1 + rng.Int64N(n+1)
	}
	return commas(cell)
}

// checkRandomPrograms imports random tensors in random chunks, runs random programs from them, and exports the results.
func (p place) checkRandomPrograms(first, count uint64) {
	for seed := first; seed < first+count; seed++ {
		rng := rand.New(rand.NewPCG(seed, 1))
		c, kept := naive.NewCase(rng, 50000), []string{"@x", "x.zarr"}[rng.IntN(2)]
		require.NoError(p.t, os.WriteFile(p.path("in.raw"), c.Input.Data, 0o666))
		require.NoError(p.t, os.WriteFile(p.path("program"), []byte(c.Program), 0o666))
		p.ok("run", "x", fmt.Sprintf("x=in.raw:%v[%s]", c.Input.DType, commas(c.Input.Shape)), "-o", kept, "--chunk", randomChunk(rng, c.Input.Shape))
		p.ok("run", "-f", "program", "x="+kept, "-o", "@y", "--chunk", randomChunk(rng, c.Want.Shape), "--threads", fmt.Sprint(1+rng.IntN(3)))
		p.ok("export", "@y", "out.raw")
		var got naive.Tensor
		var err error
		p.json(&got, "info", "@y")
		got.Data, err = os.ReadFile(p.path("out.raw"))
		require.NoError(p.t, err)
		require.NoError(p.t, c.Check(got), "seed %d:\n%.1000s", seed, c.Program)
	}
}

func TestRandomProgramsThroughTheStore(t *testing.T) {
	t.Parallel()
	newPlace(t).checkRandomPrograms(0, 20)
}

func TestRandomProgramsOnACluster(t *testing.T) {
	t.Parallel()
	p, _ := newPlace(t).cluster(3)
	p.checkRandomPrograms(100, 20)
}

func TestRandomProgramsWithTheGPULibrary(t *testing.T) {
	t.Parallel()
	needs(t, "OUTCORE_GPU_LIBRARY", "a build of the GPU library")
	newPlace(t).with("OUTCORE_DEVICE=gpu").checkRandomPrograms(200, 10)
}
