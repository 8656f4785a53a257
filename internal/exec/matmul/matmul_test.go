package matmul_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

var products = flag.Uint64("products", 300, "how many random products to compute")

// byDefinition multiplies stacks of the same leading axes.
func byDefinition(x, y tensor, d chunk.DType) tensor {
	rank := len(x.Shape)
	rows, inner, columns := int(x.Shape[rank-2]), int(x.Shape[rank-1]), int(y.Shape[rank-1])
	shape, left, right := x.Shape.With(rank-1, y.Shape[rank-1]), x.values(), y.values()
	sums := make([]complex128, shape.Size())
	for at := range sums {
		row, column := at/columns, at%columns
		for k := range inner {
			sums[at] += left[row*inner+k] * right[(row/rows*inner+k)*columns+column]
		}
	}
	if d.Kind() == chunk.Signed || d.Kind() == chunk.Unsigned { // they wrap
		wide := tensorOf(chunk.Int64, shape, sums)
		narrow := tensorOf(d, shape, nil)
		convert.Cast(d, chunk.Int64)(narrow.data, wide.data)
		return narrow
	}
	return tensorOf(d, shape, sums)
}

var dtypes = []chunk.DType{
	chunk.Float32, chunk.Float32, chunk.Float32, chunk.Float64, chunk.Float64, chunk.Float16, chunk.Complex64, chunk.Complex128,
	chunk.Bool, chunk.Int8, chunk.Uint16, chunk.Int32, chunk.Int64,
}

// randomOperand adds an input, and returns a view of it that broadcasts to some shape.
func (j *job) randomOperand(rng *rand.Rand, name string, d chunk.DType, shape chunk.Shape) string {
	rank, shape, text := len(shape), slices.Clone(shape), name
	for axis := range rank - 2 {
		if rng.IntN(3) == 0 {
			shape[axis] = 1
		}
	}
	if rng.IntN(4) == 0 {
		text += "[..., ::-1, :]"
	}
	if rng.IntN(2) == 0 {
		text = "swapaxes(" + text + ", -1, -2)"
		slices.Reverse(shape[rank-2:])
	}
	x := randomTensor(rng, d, shape...)
	if rng.IntN(4) == 0 {
		x.Order = rng.Perm(rank)
	}
	j.inputs[name] = x
	return text
}

// The budgets are tiny, so that these small products take the plans that huge ones do.
func TestProductsMatchTheirDefinition(t *testing.T) {
	for seed := range *products {
		rng := rand.New(rand.NewPCG(seed, 0))
		j := &job{budget: 16 << 10 << rng.IntN(9), inputs: map[string]tensor{}, float32Products: rng.IntN(2) == 0}
		var batch chunk.Shape
		var rows, inner, columns int64
		symmetric := rng.IntN(3) == 0
		for rows == 0 || batch.Size()*rows*inner*columns > 400_000 {
			batch = nil
			for range rng.IntN(3) {
				batch = append(batch, 1+rng.Int64N(12))
			}
			side := func() int64 { return 1 + rng.Int64N([]int64{1, 5, 40, 100, 6000}[rng.IntN(5)]) }
			if rows, inner, columns = side(), side(), side(); symmetric {
				columns = rows
			}
		}
		d := dtypes[rng.IntN(len(dtypes))]
		left := j.randomOperand(rng, "x", d, slices.Concat(batch, chunk.Shape{rows, inner}))
		right := "swapaxes(" + left + ", -1, -2)"
		if !symmetric {
			if rng.IntN(4) == 0 {
				d = dtypes[rng.IntN(len(dtypes))]
			}
			right = j.randomOperand(rng, "y", d, slices.Concat(batch, chunk.Shape{inner, columns}))
		}
		product := "(" + left + " @ " + right + ")"
		got := j.run(t, product)
		batch = got.Shape[:len(batch)]
		whole := func(text string, sides ...int64) tensor {
			return j.run(t, fmt.Sprintf("broadcast_to(%s, %v)", text, slices.Concat(batch, sides)))
		}
		want := byDefinition(whole(left, rows, inner), whole(right, inner, columns), got.DType)
		about := fmt.Sprintf("seed %d: %s of %v in %d bytes", seed, product, j.inputs["x"].Layout, j.budget)
		require.True(t, slices.Equal(want.values(), got.values()), about)

		j.inputs["want"] = want
		view := []string{"%s[..., ::-2, 1::3]", "swapaxes(%s, -1, -2)", "%s[..., -1, :]", "(%s != 0).sum(-1)"}[rng.IntN(4)]
		require.True(t, slices.Equal(j.run(t, fmt.Sprintf(view, "want")).values(), j.run(t, fmt.Sprintf(view, product)).values()), "%s, %s", about, view)
	}
}

func TestZeroTimesAnInfinityIsNaN(t *testing.T) {
	for _, d := range []string{"float32", "float64", "complex128"} {
		for _, columns := range []int{1, 70} {
			j := &job{budget: 1 << 20, float32Products: true}
			operands := fmt.Sprintf("a = zeros((50, 40), %q); b = (where(arange(40) == 7, inf, 1)[:, None] * ones(%d)).astype(%[1]q); ", d, columns)
			for _, product := range []string{"a @ b", "b.T @ a.T"} {
				for _, sum := range j.run(t, operands+product).values() {
					require.True(t, math.IsNaN(real(sum)), operands+product)
				}
			}
		}
	}
}

func TestSumsAreFloat64UnlessFloat32IsAllowed(t *testing.T) {
	const program = "(ones((2, 3), 'f4') @ array([[2**24] * 2, [1] * 2, [-2**24] * 2], 'f4')).max()"
	require.Equal(t, []complex128{1}, (&job{budget: 1 << 20}).run(t, program).values())
	require.Equal(t, []complex128{0}, (&job{budget: 1 << 20, float32Products: true}).run(t, program).values())
}

func TestLargeIntegersAreExactAndWrap(t *testing.T) {
	for program, want := range map[string]int64{
		"array([2**31 + 1, 2**62]) @ array([2**31 + 1, 4])":                          1<<62 + 1<<32 + 1,
		"(full(3, 2**31 - 1, 'i4') @ full(3, 2**31 - 1, 'i4')).astype('i8')":         3,
		"(full(10**5, 65535, 'u2') @ full(10**5, 65535, 'u2')).astype('i8')":         100000 % 65536,
		"(full(256, True) @ full(256, True)).astype('i8')":                           1,
		"full(4000, 2**32 - 1, 'u4') @ full(4000, -127, 'i1')":                       -127 * 4000 * (1<<32 - 1),
		"full(10**5, 2**32 - 1, 'u4') @ full(10**5, -32767, 'i2') + 32767 * (2**48)": 32767 * (1<<48 - 100000*(1<<32-1)),
	} {
		require.Equal(t, []int64{want}, strided.As[int64]((&job{budget: 64 << 10}).run(t, program).data), program)
	}
}

func TestOperandsAreReadOnceInTheirOwnOrder(t *testing.T) {
	x := randomTensor(rand.New(rand.NewPCG(1, 0)), chunk.Float32, 6000, 96)
	for _, program := range []string{"x.T @ x", "x[5:].T @ x[5:]", "y = x.reshape(-1, 60, 96); y @ swapaxes(y, 1, 2)", "x[:, ::-1] @ ones(96, 'f4')", "ones(6000, 'f4') @ x", "ones((9, 96), 'f4') @ x.T"} {
		j := &job{budget: 4 << 20, inputs: map[string]tensor{"x": x}}
		j.run(t, program)
		require.InEpsilon(t, len(x.data), j.read, 0.01, program)
		if program != "x[:, ::-1] @ ones(96, 'f4')" {
			require.Zero(t, j.backwards, program)
		}
	}
}

func TestALargeSymmetricProductComputesHalfOfItsBlocks(t *testing.T) {
	x := randomTensor(rand.New(rand.NewPCG(2, 0)), chunk.Float32, 300, 250)
	j := &job{budget: 128 << 10, inputs: map[string]tensor{"x": x, "y": x}}
	want := j.run(t, "x.T @ y")
	require.Equal(t, want.values(), j.run(t, "x.T @ x").values())
	require.Less(t, j.spilled, int64(len(want.data))*6/10)
	require.Positive(t, j.spilled)
}

func TestASymmetricProductThatOutgrowsItsOperandIsOnlySpilledIfItIsWritten(t *testing.T) {
	x := tensor{Layout: exec.Layout{DType: chunk.Float32, Shape: chunk.Shape{40_000, 768}}}
	j := &job{budget: 162 << 20, inputs: map[string]tensor{"x": x}}
	const scores = 4 * 40_000 * 40_000
	require.InEpsilon(t, scores/2, j.plan(t, "2 * (x @ x.T)").Scratch(), 0.05)
	require.Less(t, j.plan(t, "topk(x @ x.T, 10)[1]").Scratch(), scores/100.0)
	require.Zero(t, j.plan(t, "y = x[:, :9]; y @ y.T").Scratch())
}

// searches are programs that read the scores s once.
var searches = []string{
	"topk(s, 3)[0]", "topk(s, 3)[1]", "topk(s.T, 2)[1]", "topk(s, 2, axis=0)[0]", "s.argmax(1)", "s.argmin(0)", "s.max()", "(s > 9).sum(1)",
	"((v * v).sum(1) - 2 * s).argmin(1)", "topk((q * q).sum(1)[:, None] - 2 * s.astype('f8') + (v * v).sum(1), 3)[1]",
}

func TestASearchIsRightWithoutItsScores(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	inputs := map[string]tensor{"q": randomTensor(rng, chunk.Float32, 150, 20), "v": randomTensor(rng, chunk.Float32, 1500, 20)}
	for _, budget := range []exec.Budget{16 << 10, 300 << 10, 2 << 20} {
		j := &job{budget: budget, inputs: inputs}
		j.define(t, "scores", "q @ v.T")
		for _, search := range searches {
			require.Equal(t, j.run(t, "s = scores; "+search).data, j.run(t, "s = q @ v.T; "+search).data, "%s in %d bytes", search, budget)
		}
	}
}

func TestAHugeSearchNeedsLittleScratchAndHasManyTasks(t *testing.T) {
	matrix := func(rows int64) tensor {
		return tensor{Layout: exec.Layout{DType: chunk.Float32, Shape: chunk.Shape{rows, 768}}}
	}
	for _, budget := range []exec.Budget{22 << 20, 162 << 20, 2 << 30} {
		for _, sizes := range [][2]int64{{256, 130_000}, {10_000, 50_000_000}, {200_000, 200_000}} {
			j := &job{budget: budget, inputs: map[string]tensor{"q": matrix(sizes[0]), "v": matrix(sizes[1])}}
			for _, search := range searches {
				plan, tasks := j.plan(t, "s = q @ v.T; "+search), int64(0)
				require.Less(t, plan.Scratch(), float64(4*sizes[0]*sizes[1])/16, "%s of %v in %d bytes", search, sizes, budget)
				for _, stage := range plan.Stages {
					tasks = max(tasks, stage.Tasks())
				}
				require.GreaterOrEqual(t, tasks, int64(8), "%s of %v in %d bytes", search, sizes, budget)
			}
		}
	}
}
