package cuda_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/cuda"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

// counted notes what a session is asked to make of products.
type counted struct {
	*cuda.Session
	folds map[exec.RowFold]int
}

func (c counted) Multiply(results []byte, p exec.Product) (bool, error) {
	c.folds[p.Fold]++
	return c.Session.Multiply(results, p)
}

// smallIntegers returns a matrix whose products are exact in any order, and have many ties.
func smallIntegers(rng *rand.Rand, shape ...int64) naive.Tensor {
	elements := make([]float32, chunk.Shape(shape).Size())
	for i := range elements {
		elements[i] = float32(rng.IntN(9) - 4)
	}
	return naive.Tensor{DType: chunk.Float32, Shape: shape, Data: strided.BytesOf(elements)}
}

func evaluate(t *testing.T, m miniature.Runner, program string, card exec.Card) (naive.Tensor, *miniature.Runner, error) {
	t.Helper()
	request := m.Request(program, ops.Output{})
	request.Float32Products, request.Card = true, card
	result, err := m.Run(request)
	return result, &m, err
}

func TestProductsAreFoldedOnTheCard(t *testing.T) {
	_, sessions := open(t, 1, 32<<20)
	if able, err := sessions[0].Multiplies(); !able {
		require.NoError(t, err)
		t.Skip("cuBLAS is not installed")
	}
	rng := rand.New(rand.NewPCG(1, 1))
	inputs := map[string]naive.Tensor{
		"q": smallIntegers(rng, 37, 24), "d": smallIntegers(rng, 9001, 24), "e": smallIntegers(rng, 24, 3000), "long": smallIntegers(rng, 9, 40000),
		"holes": smallIntegers(rng, 3000, 24),
	}
	strided.As[float32](inputs["holes"].Data)[24*1500] = float32(math.NaN())
	for program, fold := range map[string]exec.RowFold{
		"q @ e": exec.KeepRows, "e.T @ q.T": exec.KeepRows, "e @ e.T": exec.KeepRows, "long @ (long + 1).T": exec.AddRows,
		"topk(q @ d.T, 5)[1]": exec.BestOfRows, "topk(d @ q.T, 3, axis=0)[0]": exec.BestOfRows, "topk(q @ holes.T, 4)[1]": exec.BestOfRows,
		"(q @ e).sum(1)": exec.SumOfRows, "(d @ q.T).sum()": exec.SumOfRows, "(d @ q.T).argmin(1)": exec.MinOfRows, "(q @ e).min(0)": exec.MinOfRows,
		"(q @ holes.T).argmax(1)": exec.MaxOfRows, "(d @ q.T).argmax(0)": exec.MaxOfRows,
		"nanmax(q @ holes.T, 1)": exec.NaNMaxOfRows, "nanmin(holes @ q.T)": exec.NaNMinOfRows,
	} {
		for _, budget := range []exec.Budget{256 << 10, 8 << 20} {
			device := counted{sessions[0], map[exec.RowFold]int{}}
			want, _, err := evaluate(t, miniature.Runner{Budget: budget, Inputs: inputs}, program, exec.Card{})
			require.NoError(t, err, program)
			got, _, err := evaluate(t, miniature.Runner{Budget: budget, Inputs: inputs, Offload: exec.Offload{Device: device, Always: true}}, program, exec.Card{})
			require.NoError(t, err, program)
			require.Equal(t, want, got, "%s in %d bytes", program, budget)
			require.Positive(t, device.folds[fold], "%s in %d bytes: %v", program, budget, device.folds)
		}
	}
}

func TestALaneThatFitsTheCardIsReadOnceAndNeverSpilled(t *testing.T) {
	card, sessions := open(t, 1, 1<<20)
	card.AllowLane(8 << 20)
	defer card.AllowLane(0)
	sizes := exec.Card{Task: 1 << 20, Lane: cuda.LaneBytes(8 << 20)}
	for _, d := range []chunk.DType{chunk.Float32, chunk.Float64} {
		x := naive.Random(rand.New(rand.NewPCG(1, 1)), d, chunk.Shape{100003})
		onCPU := miniature.Runner{Budget: 128 << 10, Inputs: map[string]naive.Tensor{"x": x}}
		onCard := onCPU
		onCard.Offload = exec.Offload{Device: sessions[0]}
		for _, program := range []string{"sort(x)", "argsort(x)[::-7]", "topk(x, 90000)[0]"} {
			want, _, err := evaluate(t, onCPU, program, exec.Card{})
			require.NoError(t, err)
			got, m, err := evaluate(t, onCard, program, sizes)
			require.NoError(t, err)
			require.Equal(t, want, got, program)
			require.EqualValues(t, len(x.Data), m.InputBytes, program)
			require.Zero(t, m.Spilled, program)

			_, _, err = evaluate(t, onCPU, program, sizes)
			require.ErrorIs(t, err, exec.ErrNeedsCard)
			got, _, err = evaluate(t, onCPU, program, exec.Card{Task: sizes.Task})
			require.NoError(t, err)
			require.Equal(t, want, got, "a CPU can take runs that are sized for a card")
		}
	}
}
