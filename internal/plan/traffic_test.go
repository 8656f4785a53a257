package plan_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

func rounds(count int, line string) string { return strings.Repeat(line+"; ", count) + "x" }

func doublingShifts(count int) (program string) {
	for i := range count {
		program += fmt.Sprintf("x = x + roll(x, %d); ", 3000<<i)
	}
	return program + "x"
}

// TestProgramsDoNotFallOffACliff gives the most that each reads, of its input and its spills, in units of its input.
func TestProgramsDoNotFallOffACliff(t *testing.T) {
	for _, c := range []struct {
		program string
		dtype   chunk.DType
		shape   chunk.Shape
		cell    chunk.Shape // of compressed chunks
		most    float64
	}{
		{"stack([x.min(0), x.max(0), x.mean(0), x.var(0)])", chunk.Float64, chunk.Shape{4000, 250}, nil, 2.2},
		{"nanmean(x) + nanmax(x) + count_nonzero(x > 0)", chunk.Float32, chunk.Shape{100, 100, 200}, nil, 1.05},
		{"y = x[x > 0]; z = sort(y); x[:3]", chunk.Int16, chunk.Shape{3e6}, nil, 0.001},
		{rounds(12, "x = x * 3 + flip(x, 1)"), chunk.Int32, chunk.Shape{20, 500, 100}, nil, 2.1},
		{rounds(12, "x = x * 3 + swapaxes(x, 0, 2)"), chunk.Int64, chunk.Shape{400, 5, 400}, nil, 5},
		{rounds(8, "x = roll(x, 1, 0) + roll(x, -2, 1) + x"), chunk.Float64, chunk.Shape{1000, 1000}, nil, 4},
		{doublingShifts(9), chunk.Int32, chunk.Shape{2e6}, nil, 24},
		{rounds(6, "x = x - x.mean()"), chunk.Float32, chunk.Shape{2e6}, nil, 7.1},
		{"x[:, argsort(x[0])]", chunk.Int64, chunk.Shape{3, 400000}, nil, 6},
		{"x[arange(len(x)) * 7919 % len(x)]", chunk.Complex128, chunk.Shape{500000}, nil, 3.5},
		{"x[arange(len(x)) * 7919 % len(x)][:100]", chunk.Float32, chunk.Shape{2e6}, nil, 0.01},
		{"x[arange(len(x)) * 7919 % len(x)]", chunk.Uint8, chunk.Shape{30000, 16, 16}, chunk.Shape{2000, 16, 8}, 4},
		{"x[(arange(5000) * 7919 % 4999 * 100)[:, None] + arange(64)]", chunk.Float32, chunk.Shape{500000, 4}, nil, 2.5},
		{"x.min(1)", chunk.Int16, chunk.Shape{64, 256, 256}, chunk.Shape{64, 128, 32}, 2.3},
		{"sliding_window_view(x, (20, 30)).max((2, 3))", chunk.Uint8, chunk.Shape{2000, 2000}, nil, 4},
		{"sort(x, 0)[:, :8]", chunk.Float32, chunk.Shape{1000, 4096}, nil, 0.1},
	} {
		t.Run(c.program[:min(len(c.program), 40)], func(t *testing.T) {
			t.Parallel()
			x := naive.Tensor{DType: c.dtype, Shape: c.shape, Data: make([]byte, c.shape.Size()*c.dtype.Size())}
			_, _ = rand.NewChaCha8([32]byte{}).Read(x.Data)
			m := &miniature.Runner{Budget: 4 << 20, Inputs: map[string]naive.Tensor{"x": x}, Cells: map[string]chunk.Shape{"x": c.cell}, Packed: c.cell != nil}
			_, err := m.Run(m.Request(c.program, ops.Output{}))
			require.NoError(t, err)
			require.LessOrEqual(t, float64(m.Moved)/float64(len(x.Data)), c.most)
			if c.cell != nil {
				require.LessOrEqual(t, m.Unpacks, 2*chunk.Grid{Shape: c.shape, Cell: c.cell}.Len())
			}
			var foreseen float64
			for _, s := range m.Plan.Stages {
				read, _ := s.Traffic()
				foreseen += read
			}
			require.InDelta(t, m.Moved, foreseen, max(float64(m.Moved), foreseen)/2)
		})
	}
}

func TestFactsAreAskedForTogetherAndOnlyIfNeeded(t *testing.T) {
	m := &miniature.Runner{Budget: 1 << 20}
	request := m.Request("x = arange(100); a = x[x > 9]; b = x[x > 19]; dead = x[x > 29]; c = a[a > 39]; b.sum() + c.sum()", ops.Output{})
	var earlier []*exec.Stage
	for _, answers := range [][]int64{{80, 90}, {60}, nil} {
		p, _, err := ops.Compile(request)
		require.NoError(t, err)
		require.Equal(t, answers != nil, p.Partial)
		var asked int
		for i, s := range p.Stages {
			if i < len(earlier) {
				require.Equal(t, earlier[i].Name(), s.Name())
				require.Equal(t, earlier[i].After, s.After)
			} else if s.Role == exec.Probes {
				asked++
			}
		}
		require.Len(t, answers, asked)
		earlier, request.Facts = p.Stages, append(request.Facts, answers...)
	}
}

func TestProgramsPastTheLimitsAreRefused(t *testing.T) {
	for program, cause := range map[string]string{
		"x = arange(40960)\n" + strings.Repeat("x = concatenate(split(x, 4096))\n", 200): "32768 operations",
		"x = arange(10**9)\n" + strings.Repeat("x = sort(-x)\n", 3000):                   "8192 stages",
	} {
		_, _, err := ops.Compile(ops.Request{Program: program, Budget: 16 << 20, Outputs: []ops.Output{{}}})
		require.ErrorContains(t, err, cause)
	}
}

// Allocations stand in for time, which a test cannot measure.
func TestPlanningIsNearLinear(t *testing.T) {
	for _, line := range []string{"x = x * 2 + 1", "x = pad(x, 1)[1:-1]", "x = x + x.T", "x = x - x.mean()", "x = roll(x, 1) + x", "x = x + sort(x)[::-1]"} {
		allocations := func(lines int) float64 {
			request := ops.Request{Program: "x = random.normal(size=(5000, 5000)); " + rounds(lines, line), Budget: 64 << 20, Outputs: []ops.Output{{}}}
			return testing.AllocsPerRun(1, func() {
				_, _, err := ops.Compile(request)
				require.NoError(t, err)
			})
		}
		require.Less(t, allocations(800), 5*allocations(200), line)
	}
}
