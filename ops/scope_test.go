package ops

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
)

func TestAModuleDoesNotHideATensorOfItsName(t *testing.T) {
	define("linalg.linalg", "x", func(c *call) any { return c.use("ravel", c.arg("x")) })
	defer delete(functions, "linalg.linalg")
	request := Request{Budget: 1 << 20, Outputs: []Output{{}}, Inputs: map[string]exec.Layout{
		"x": {DType: chunk.Int8, Shape: chunk.Shape{2, 3}},
	}}
	check := func(program string, want chunk.Shape) {
		request.Program = program
		_, results, err := Compile(request)
		require.NoError(t, err, program)
		require.Equal(t, want, results[0].Shape, program)
	}
	for _, prefix := range []string{"", "np.", "scipy.", "numpy."} {
		check(prefix+"linalg.linalg(x)", chunk.Shape{6})
	}
	check("m = linalg; m.linalg(x)", chunk.Shape{6})

	request.Inputs["linalg"] = exec.Layout{DType: chunk.Int8, Shape: chunk.Shape{4, 5}}
	check("linalg.T", chunk.Shape{5, 4})
	check("linalg.sum(0)", chunk.Shape{5})
	check("linalg.linalg(linalg)", chunk.Shape{20})
	check("np.linalg.linalg(linalg)", chunk.Shape{20})

	request.Program = "linalg(x)"
	_, _, err := Compile(request)
	require.ErrorContains(t, err, "write linalg.linalg(...)")
}
