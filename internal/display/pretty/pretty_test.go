package pretty

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

func TestNumbersAreWrittenAsPythonDoes(t *testing.T) {
	for want, x := range map[string]any{
		"True": true, "1.0": 1.0, "0.0001": 1e-4, "1e-05": 1e-5, "1e+16": 1e16, "-inf": math.Inf(-1), "2j": 2i, "(1-2.5j)": 1 - 2.5i,
	} {
		require.Equal(t, want, Python(x))
	}
	require.Equal(t, []string{"0.1", "1e+06"}, Scalars(chunk.Float32, strided.BytesOf([]float32{0.1, 1e6})))
}

func TestTensorsAreWrittenAsNumPyDoes(t *testing.T) {
	require.Equal(t, "[]", Tensor(chunk.Int8, chunk.Shape{2, 0}, 0, nil))
	require.Equal(t, "[ True False]", Tensor(chunk.Bool, chunk.Shape{2}, 0, []byte{1, 0}))
	require.Equal(t, "[[[  1  -1]]\n\n [[100   4]]]", Tensor(chunk.Int8, chunk.Shape{2, 1, 2}, 0, []byte{1, 255, 100, 4}))
	require.Equal(t, "[[1 ... 2]\n ...\n [3 ... 4]]", Tensor(chunk.Uint8, chunk.Shape{9, 9}, 1, []byte{1, 2, 3, 4}))
	require.Equal(t, "[ 1.5  10.25   nan]", Tensor(chunk.Float64, chunk.Shape{3}, 0, strided.BytesOf([]float64{1.5, 10.25, math.NaN()})))
	require.Equal(t, "[1.0e-05 2.5e+00]", Tensor(chunk.Float64, chunk.Shape{2}, 0, strided.BytesOf([]float64{1e-5, 2.5})))
	require.Equal(t, "[1.+2.j  3.-0.5j]", Tensor(chunk.Complex128, chunk.Shape{2}, 0, strided.BytesOf([]complex128{1 + 2i, 3 - 0.5i})))
	require.Regexp(t, `^\[0( 0){36}\n( 0){3}\]$`, Tensor(chunk.Uint8, chunk.Shape{40}, 0, make([]byte, 40)))
}
