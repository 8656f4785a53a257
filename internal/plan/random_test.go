package plan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/plan"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

var (
	firstSeed = flag.Uint64("seed", 1000, "the first seed of the random programs")
	programs  = flag.Uint64("programs", 120, "how many random programs to run with each pass turned off")
)

// randomJob returns a random program with its runner. The budgets are tiny, so that small tensors take the plans that
// huge ones do.
func randomJob(seed uint64) (naive.Case, *miniature.Runner, string) {
	rng := rand.New(rand.NewPCG(seed, 0))
	c := naive.NewCase(rng, 20000)
	m := &miniature.Runner{Budget: 16 << 10 << rng.IntN(7), Inputs: map[string]naive.Tensor{"x": c.Input}}
	if rng.IntN(3) == 0 {
		m.Cells = map[string]chunk.Shape{"x": naive.RandomCell(rng, c.Input.Shape, m.Budget.Tile()/c.Input.DType.Size())}
		m.Packed = true
	}
	return c, m, fmt.Sprintf("seed %d, budget %d, x is %v %v in %v:\n%.1000s", seed, m.Budget, c.Input.DType, c.Input.Shape, m.Cells["x"], c.Program)
}

func TestNoPassIsNeededForTheRightResult(t *testing.T) {
	for i, pass := range plan.Passes() {
		t.Run(pass, func(t *testing.T) {
			t.Parallel()
			first := *firstSeed + uint64(i)**programs
			for seed := first; seed < first+*programs; seed++ {
				c, m, about := randomJob(seed)
				request := m.Request(c.Program, ops.Output{})
				request.Without = []string{pass}
				got, err := m.Run(request)
				require.NoError(t, err, about)
				require.NoError(t, c.Check(got), about)
			}
		})
	}
}

func TestExplainForeseesWhatRandomProgramsRead(t *testing.T) {
	var wide int
	count := 5 * *programs
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		c, m, about := randomJob(seed)
		_, err := m.Run(m.Request(c.Program, ops.Output{}))
		require.NoError(t, err, about)
		var foreseen float64
		for _, s := range m.Plan.Stages {
			read, _ := s.Traffic()
			foreseen += read
		}
		const slack = 64 << 10 // tables, and the like
		if read := float64(m.InputBytes + m.SpillBytes); read > 2*foreseen+slack {
			wide++
			t.Logf("read %v bytes, and foresaw %.0f: %s", read, foreseen, about)
			require.Less(t, read, 16*foreseen+slack, about)
		}
	}
	require.LessOrEqual(t, wide, int(count/50), "programs that read over twice what was foreseen")
}

func TestRandomProgramsUnpackEachChunkAFewTimes(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+10**programs; seed++ {
		if c, m, about := randomJob(seed); m.Packed {
			_, err := m.Run(m.Request(c.Program, ops.Output{}))
			require.NoError(t, err, about)
			chunks := chunk.Grid{Shape: c.Input.Shape, Cell: m.Cells["x"]}.Len()
			require.LessOrEqual(t, m.Unpacks, 6*chunks, about)
		}
	}
}

// Every output of a job that has several must be what it is alone, whether or not it shares a scan.
func TestSeveralOutputsAreEachRight(t *testing.T) {
	var shared int
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		shape := chunk.Shape{1 + rng.Int64N(90), 1 + rng.Int64N(40), 1 + rng.Int64N(50)}
		runner := func() *miniature.Runner {
			x := naive.Random(rand.New(rand.NewPCG(seed, 1)), chunk.Int32, shape)
			return &miniature.Runner{Budget: 256 << 10 << (seed % 3), Inputs: map[string]naive.Tensor{"x": x}}
		}
		program := fmt.Sprintf("a = x * 2; b = (a > 7) | (flip(x, 1) < 0); c = x.max(%d); d = a.sum(); e = x - d; f = e.astype('i1')", rng.IntN(3))
		var outputs []ops.Output
		cell := naive.RandomCell(rng, shape, 500)
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			outputs = append(outputs, ops.Output{Name: name, Blocks: rng.IntN(2) == 0})
			if seed%2 == 0 {
				outputs[len(outputs)-1].Chunk = cell
			}
		}
		together := runner()
		_, err := together.Run(together.Request(program, outputs...))
		require.NoError(t, err)
		for i, output := range outputs {
			alone := runner()
			want, err := alone.Run(alone.Request(program, output))
			require.NoError(t, err)
			require.Equal(t, want, together.Results[i], "seed %d, output %s", seed, output.Name)
		}
		for _, s := range together.Plan.Stages {
			if miniature.RequireWholeChunks(t, s); s.Leader() != s {
				shared++
				require.Equal(t, s.Leader().Tasks(), s.Tasks())
			}
		}
	}
	require.Greater(t, shared, 60)
}
