package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/miniature"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

// packedRequest binds x to bytes that stand for unsigned ones, halved and offset, with 255 missing.
func packedRequest(program string) (*miniature.Runner, ops.Request) {
	m := &miniature.Runner{Budget: 1 << 20, Inputs: map[string]naive.Tensor{"x": {DType: chunk.Int8, Shape: chunk.Shape{3}, Data: []byte{1, 255, 200}}}}
	request, layout := m.Request(program, ops.Output{}), m.Layout("x")
	scale, offset := 0.5, 10.0
	layout.Encoding = &exec.Encoding{
		Attributes: []string{"scale_factor", "_FillValue"}, Stored: chunk.Uint8, Decoded: chunk.Float32, Missing: [][]byte{{255}}, Scale: &scale, Offset: &offset,
	}
	request.Inputs["x"] = layout
	return m, request
}

func TestDecodeAppliesTheAttributes(t *testing.T) {
	m, request := packedRequest("decode(x)")
	got, err := m.Run(request)
	require.NoError(t, err)
	require.Equal(t, chunk.Float32, got.DType)
	values := strided.As[float32](got.Data)
	require.Equal(t, []float32{10.5, 110}, []float32{values[0], values[2]})
	require.True(t, math.IsNaN(float64(values[1])))

	m, request = packedRequest("decode(x[1:])")
	_, err = m.Run(request)
	require.ErrorContains(t, err, "write decode(x)[...]")
}

func TestPackedValuesAreNotUsedUnawares(t *testing.T) {
	for program, warns := range map[string]bool{
		"x":                                true,
		"decode(x) + x":                    true,
		"a = arange(9); a[a > 2][:3] + x":  true, // in a plan that is partial, before it comes to x
		"arange(3)[x > 0]":                 true,
		"packed(x) + 1":                    false,
		"decode(x)[:x.size]":               false,
		"y = decode(x); y[y > 0][:len(x)]": false,
		"y = x * 2; decode(x)":             false,
	} {
		_, request := packedRequest(program)
		plan, _, err := ops.Compile(request)
		require.NoError(t, err, program)
		if warns {
			require.Len(t, plan.Warnings, 1, program)
			require.Contains(t, plan.Warnings[0], "scale_factor, _FillValue")
		} else {
			require.Empty(t, plan.Warnings, program)
		}
	}
}
