package ops_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/lang/calls"
	"outcore/ops"
)

// sessionWithInput returns a session whose value 1 is an input of int8 with the shape (3, 4).
func sessionWithInput(t *testing.T) calls.Session {
	s := ops.NewSession(func(string) (*exec.Layout, []string, error) {
		return &exec.Layout{DType: chunk.Int8, Shape: chunk.Shape{3, 4}}, nil, nil
	})
	_, err := s.Input("x")
	require.NoError(t, err)
	return s
}

func callOf(function, arguments string) calls.Call {
	return calls.Call{Function: function, Arguments: json.RawMessage(arguments)}
}

func TestACallGivesItsResultsShapeAndType(t *testing.T) {
	for _, c := range [][3]string{
		{"+", `[{"value": 1}, 1]`, `{"value": 2, "dtype": "int8", "shape": [3, 4]}`},
		{"+", `[{"value": 1}, 1.0]`, `{"value": 2, "dtype": "float64", "shape": [3, 4]}`},
		{"getitem", `[{"value": 1}, {"tuple": [{"ellipsis": true}, {"slice": [null, null, -2]}, null]}]`, `{"value": 2, "dtype": "int8", "shape": [3, 2, 1]}`},
		{"flatnonzero", `[{"array": "AQAB", "dtype": "bool", "shape": [3]}]`, `{"value": 2, "dtype": "int64", "shape": [2]}`},
		{"result_type", `[{"value": 1}, {"dtype": "uint8"}]`, `{"dtype": "int16"}`},
	} {
		result, err := sessionWithInput(t).Call(t.Context(), callOf(c[0], c[1]))
		require.NoError(t, err, c)
		text, err := json.Marshal(result)
		require.NoError(t, err)
		require.JSONEq(t, c[2], string(text), c)
	}
}

func TestAFaultHasNumPysException(t *testing.T) {
	for call, want := range map[[2]string]calls.Exception{
		{"getitem", `[{"value": 1}, 3]`}:      calls.IndexError,
		{"sum", `[{"value": 1}, 2]`}:          calls.AxisError,
		{"+", `[{"value": 1}, 300]`}:          calls.OverflowError,
		{"/=", `[{"value": 1}, 2]`}:           calls.TypeError,
		{"reshape", `[{"value": 1}, 5]`}:      calls.ValueError,
		{"linalg.inv", `[{"value": 1}]`}:      calls.LinAlgError,
		{"no_such", `[]`}:                     calls.NotImplementedError,
		{"sum", `[{"value": 9}]`}:             calls.ValueError,
		{"sum", `[{"slice": "of a string"}]`}: calls.ValueError,
	} {
		_, err := sessionWithInput(t).Call(t.Context(), callOf(call[0], call[1]))
		require.Error(t, err, call)
		require.NotContains(t, err.Error(), "internal error")
		require.Equal(t, want, calls.ExceptionOf(err), call)
	}
}

func TestACallAsksForWhatDependsOnAnInput(t *testing.T) {
	s, call := sessionWithInput(t), callOf("flatnonzero", `[{"value": 1}]`)
	_, err := s.Call(t.Context(), call)
	var needs *calls.Needs
	require.ErrorAs(t, err, &needs)
	require.NoError(t, s.Learn(needs.Facts[0].Value, 7))
	result, err := s.Call(t.Context(), call)
	require.NoError(t, err)
	require.Equal(t, chunk.Shape{7}, result.(calls.Tensor).Shape)
}

func TestAnInputStaysWhileAValueIsComputedFromIt(t *testing.T) {
	s := sessionWithInput(t)
	_, err := s.Call(t.Context(), callOf("exp", `[{"value": 1}]`))
	require.NoError(t, err)
	s.Release(1)
	require.Equal(t, map[string]bool{"x": true}, s.Collect())
	s.Release(2)
	require.Empty(t, s.Collect())
	require.Zero(t, s.Footprint())
}
