package ops_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

// graphOf runs a program, and returns its logical graph.
func graphOf(t testing.TB, program string, inputs map[string]naive.Tensor) []byte {
	m := &miniature.Runner{Budget: 256 << 10, Inputs: inputs}
	request := m.Request(program, ops.Output{})
	request.KeepGraph = true
	_, err := m.Run(request)
	require.NoError(t, err, program)
	return m.Plan.Graph
}

func runGraph(graph []byte, inputs map[string]naive.Tensor) (naive.Tensor, error) {
	m := &miniature.Runner{Budget: 128 << 10, Inputs: inputs}
	request := m.Request("", ops.Output{})
	request.Graph = graph
	return m.Run(request)
}

func TestAProgramsGraphGivesItsResult(t *testing.T) {
	for seed := range uint64(200) {
		c := naive.NewCase(rand.New(rand.NewPCG(seed, 2)), 2000)
		inputs := map[string]naive.Tensor{"x": c.Input}
		got, err := runGraph(graphOf(t, c.Program, inputs), inputs)
		require.NoError(t, err, c.Program)
		require.NoError(t, c.Check(got), c.Program)
	}
}

func TestAGraphIsCheckedAgainstItsInputs(t *testing.T) {
	x := naive.Tensor{DType: chunk.Uint8, Shape: chunk.Shape{4}, Data: []byte{1, 0, 3, 0}}
	graph := graphOf(t, "x[x > 0]", map[string]naive.Tensor{"x": x})
	for cause, inputs := range map[string]map[string]naive.Tensor{
		`reads "x", which is not bound`:            {"y": x},
		"for uint8 (4,), and it is int8 (4,)":      {"x": {DType: chunk.Int8, Shape: x.Shape, Data: x.Data}},
		"a total of 2 for counts that add up to 3": {"x": {DType: x.DType, Shape: x.Shape, Data: []byte{1, 2, 3, 0}}},
	} {
		_, err := runGraph(graph, inputs)
		require.ErrorContains(t, err, cause)
	}
	_, err := runGraph(bytes.Replace(graph, []byte(`"function":"greater"`), []byte(`"function":"sin"`), 1), map[string]naive.Tensor{"x": x})
	require.ErrorContains(t, err, `no function "sin" of 2 uint8`)
}

// FuzzGraph checks that any document is refused, or else is planned, with no fault of ours.
func FuzzGraph(f *testing.F) {
	x := naive.Random(rand.New(rand.NewPCG(1, 1)), chunk.Int16, chunk.Shape{3, 4})
	inputs := map[string]naive.Tensor{"x": x}
	for _, program := range []string{
		"pad(x, 1)[::2] @ x.T[:, :1].repeat(2, 0)[:6]", "topk(x[x > 1], 1)[1].cumsum()", "percentile(x, 5, 0)[[0, 1]] + arange(2.)",
		"stack([sliding_window_view(x, 2, 1).sum(-1), random.integers(5, size=(3, 3))]).ravel()",
	} {
		f.Add(graphOf(f, program, inputs))
	}
	f.Fuzz(func(t *testing.T, graph []byte) {
		request := (&miniature.Runner{Budget: 256 << 10, Inputs: inputs}).Request("", ops.Output{})
		request.Graph = append([]byte{}, graph...)
		if _, _, err := ops.Compile(request); err != nil {
			require.NotContains(t, err.Error(), "internal error")
		}
	})
}
