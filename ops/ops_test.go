package ops_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/display/pretty"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

func TestKnownResults(t *testing.T) {
	for program, want := range map[string]string{
		"pad([1, 2, 3], (4, 1), 'reflect')":                          "[1 2 3 2 1 2 3 2]",
		"pad([1, 2], 1, constant_values=(7.9, -7.9))":                "[ 7  1  2 -7]",
		"pad_grad(ones(7, 'i1'), 2, 'reflect')":                      "[2 3 2]",
		"repeat([1, 2, 3], arange(3))":                               "[2 3 3]",
		"argsort([nan, 0.0, -0.0, 1, nan], descending=True)":         "[3 1 2 0 4]",
		"topk([3, 9, 9, 1], 3)[1]":                                   "[1 2 0]",
		"arange(2**62, 2**62 + 2)":                                   "[4611686018427387904 4611686018427387905]",
		"array([2049, 2051]).astype(np.half).astype('i4')":           "[2048 2052]",
		"array([257, 259]).astype('bfloat16').astype('i4')":          "[256 260]",
		"array([250], 'u1') + 10":                                    "[4]",
		"array([-7]) // 2":                                           "[-4]",
		"var(1e9 + array([4, 7, 13, 16]), ddof=1)[None]":             "[30.]",
		"nanpercentile([1, nan, 3, 2], [50, 75])":                    "[2.  2.5]",
		"x = arange(10**15); x[x[:9][x[:9] % 4 == 0] * 10**14]":      "[              0 400000000000000 800000000000000]",
		"tile(roll(arange(3), 1), 10**15)[-4:]":                      "[1 2 0 1]",
		"sliding_window_view(arange(5), 3).sum(-1)":                  "[3 6 9]",
		"cumsum(ones(10**5, 'f2'), dtype='f4')[-1:].astype('int64')": "[100000]",
	} {
		got := miniature.Evaluate(t, 1<<20, program)
		require.Equal(t, want, pretty.Tensor(got.DType, got.Shape, 0, got.Data), program)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for program, cause := range map[string]string{
		"pad(x, -1)":                            "pad_width",
		"pad(x, 1, 'mode')":                     "edge, empty",
		"pad(x, 1, constant_values=300)":        "300",
		"pad(x[:0], 1, 'edge')":                 "axis 0 is empty",
		"mirror_pad(x, 3, 'reflect')":           "at most 2, not 3",
		"repeat(x, [1, 2], 0)":                  "2 counts",
		"sort(x, order='a')":                    `does not support the argument "order"`,
		"sort(x * 1j)":                          "complex numbers have no order",
		"sort(x, axis=2)":                       "axis 2",
		"topk(x, 5)":                            "only 4 elements",
		"x[3]":                                  "out of bounds",
		"x[::0]":                                "zero",
		"x + x.T":                               "cannot be broadcast",
		"x + 300":                               "300",
		"x @ x":                                 "inner lengths differ",
		"x.reshape(5, -1)":                      "cannot reshape 12 elements",
		"x[:0].max()":                           "empty axis",
		"zeros((2**32, 2**32))":                 "overflows int64",
		"zeros([1] * 33)":                       "32",
		"x.smu()":                               `did you mean "sum"`,
		"x = (1,\n2":                            "never closed",
		"sort(x, kind=“stable”)":                "typographic quote",
		"9**9**9":                               "too large",
		strings.Repeat("(", 2000):               "1000",
		strings.Repeat("x + ", 100000) + "x":    "limit of 256 KiB",
		"x" + strings.Repeat(".T", 5000) + ".y": "1000",
	} {
		m := &miniature.Runner{Budget: 1 << 20, Inputs: map[string]naive.Tensor{"x": {DType: chunk.Uint8, Shape: chunk.Shape{3, 4}}}}
		_, _, err := ops.Compile(m.Request(program))
		require.ErrorContains(t, err, cause, "%.100s", program)
		require.NotContains(t, err.Error(), "internal error")
	}
}

func TestRandomTensorsHaveTheirDistributionInAnyTiles(t *testing.T) {
	const n = 200000
	for draw, want := range map[string][3]float64{ // the mean, the variance and the fourth central moment
		"random.normal(1, 2, 200000, seed=1)":    {1, 4, 48},
		"random.uniform(-1, 5, 200000, seed=1)":  {2, 3, 16.2},
		"random.integers(3, 7, 200000, seed=1)":  {4.5, 1.25, 2.5625},
		"random.normal(0, 1, 200000, 'f4', 999)": {0, 1, 3},
	} {
		values := strided.As[float64](miniature.Evaluate(t, 64<<10, draw+".astype('f8')").Data)
		require.Equal(t, values[n-7:], strided.As[float64](miniature.Evaluate(t, 8<<20, draw+"[-7:].astype('f8')").Data))
		var got [3]float64
		for _, value := range values {
			got[0], got[1], got[2] = got[0]+value/n, got[1]+math.Pow(value-want[0], 2)/n, got[2]+math.Pow(value-want[0], 4)/n
		}
		require.InDelta(t, want[0], got[0], 0.02, draw)
		require.InEpsilonSlice(t, want[1:], got[1:], 0.03, draw)
	}
}

// TestWhatPlansReadAndSpill gives the most of each, in units of the input's size.
func TestWhatPlansReadAndSpill(t *testing.T) {
	x := naive.Random(rand.New(rand.NewPCG(1, 1)), chunk.Float32, chunk.Shape{2000, 2048})
	for program, most := range map[string][2]float64{
		"repeat(pad(x, 8, 'reflect')[::2], 2, 1)":                                        {0.55, 0},
		"p = pad(x, 1, 'edge'); p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2]": {1.2, 0},
		"y = exp(x); y * y + y":                                                          {1, 0},
		"x[5, :10]":                                                                      {0.001, 0},
		"x.T":                                                                            {1, 1},
		"x.reshape(-1, 1000)":                                                            {1, 0},
		"x.sum(0)":                                                                       {1, 0.02},
		"topk(x, 100, None)[1]":                                                          {1.01, 0.01},
		"sort(x, None)":                                                                  {1.01, 1.05},
		"percentile(x, 90, 1)":                                                           {2, 0.01},
	} {
		m := &miniature.Runner{Budget: 8 << 20, Inputs: map[string]naive.Tensor{"x": x}}
		_, err := m.Run(m.Request(program, ops.Output{}))
		require.NoError(t, err)
		require.LessOrEqual(t, float64(m.InputBytes)/float64(len(x.Data)), most[0], "read by %s", program)
		require.LessOrEqual(t, float64(m.Spilled)/float64(len(x.Data)), most[1], "spilled by %s", program)
	}
}

// A box of an axis that was split spans far more elements than it holds, and must not be cut up for those.
func TestTasksOverASplitAxisAreOfAUsefulSize(t *testing.T) {
	const elements = 1e10
	for _, source := range []string{"flat", "random.normal(size=10**10, dtype='float32')"} {
		for _, shape := range []string{"100000, 100000", "200, -1", "5000, -1", "-1, 100"} {
			for _, program := range []string{"x.T", "x.sum(0)", "x.var(0)", "x.T.sum(1)", "cumsum(x, 0)", "sort(x, 0)", "x.reshape(10, -1, 10).sum(0)"} {
				program = "x = " + source + ".reshape(" + shape + "); " + program
				plan, _, err := ops.Compile(ops.Request{
					Program: program, Budget: 160 << 20, Outputs: []ops.Output{{}},
					Inputs: map[string]exec.Layout{"flat": {DType: chunk.Float32, Shape: chunk.Shape{elements}}},
				})
				require.NoError(t, err, program)
				var tasks int64
				for _, s := range plan.Stages {
					tasks += s.Tasks()
				}
				require.Less(t, tasks, int64(elements/5e5), program)
				require.Greater(t, tasks, int64(elements/5e8), program)
			}
		}
	}
}

func TestLongColumnsAreSorted(t *testing.T) {
	const rows, columns = 2501, 333
	x := naive.Random(rand.New(rand.NewPCG(1, 1)), chunk.Int32, chunk.Shape{rows, columns})
	values, want := strided.As[int32](x.Data), make([]int32, rows*columns)
	for j := range columns {
		var column []int32
		for i := range rows {
			column = append(column, values[i*columns+j])
		}
		for i, value := range slices.Sorted(slices.Values(column)) {
			want[i*columns+j] = value
		}
	}
	for _, program := range []string{"sort(x, 0)", "sort(x, 0, descending=True)[::-1]", "topk(x, 2501, 0)[0][::-1]"} {
		m := &miniature.Runner{Budget: 4 << 20, Inputs: map[string]naive.Tensor{"x": x}}
		got, err := m.Run(m.Request(program, ops.Output{}))
		require.NoError(t, err)
		require.True(t, slices.Equal(want, strided.As[int32](got.Data)), program)
	}
}

// FuzzProgram checks that any text is refused, or else is planned and runs, with no fault of ours.
func FuzzProgram(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(naive.NewCase(rand.New(rand.NewPCG(seed, 0)), 20).Program)
	}
	for _, program := range []string{
		"a, b = topk(x.T[::-1, None], 2, axis=0); a @ b.mT", "x[x > 1].std(ddof=1) ** -2.5j", "np.pad(x, {0: (1, 2)}, 'wrap') # c\n",
		"split(stack([x, x]), 2)[1].cumsum(0)", "nanquantile(x / 2, [.1, 1], keepdims=True)", "take_along_axis(x, argsort(x), -1)",
		"pad_grad(tile(roll(x, 1), (2, 3)), 2, 'symmetric')", "random.integers(5, size=x.shape) << arange(0x4)",
	} {
		f.Add(program)
	}
	x := naive.Random(rand.New(rand.NewPCG(1, 1)), chunk.Int16, chunk.Shape{3, 4})
	f.Fuzz(func(t *testing.T, program string) {
		m := &miniature.Runner{Budget: 256 << 10, Inputs: map[string]naive.Tensor{"x": x}}
		plan, _, err := ops.Compile(m.Request(program))
		if err == nil && !plan.Partial && isSmall(plan) {
			_, err = m.Run(m.Request(program))
		}
		if err != nil {
			require.NotContains(t, err.Error(), "internal error")
		}
	})
}

func isSmall(plan *exec.Plan) bool {
	var small func(n *exec.Node, depth int) bool
	small = func(n *exec.Node, depth int) bool {
		for _, input := range n.Inputs {
			if depth > 8 || !small(input, depth+1) {
				return false
			}
		}
		return n.Shape.Size() < 1e5
	}
	for _, s := range plan.Stages {
		if !small(s.Node, 0) {
			return false
		}
	}
	return true
}
