package chunk

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShapesAreWrittenAsPythonAndJSONWriteThem(t *testing.T) {
	for _, c := range []struct {
		shape      Shape
		text, json string
	}{{nil, "()", "[]"}, {Shape{5}, "(5,)", "[5]"}, {Shape{1 << 40, 0}, "(1099511627776, 0)", "[1099511627776,0]"}} {
		require.Equal(t, c.text, c.shape.String())
		encoded, err := json.Marshal(c.shape)
		require.NoError(t, err)
		require.Equal(t, c.json, string(encoded))
	}
}

func TestAShapeIsCheckedByItsBytes(t *testing.T) {
	require.NoError(t, Shape{1 << 31, 1 << 31}.Check(Int8))
	require.ErrorContains(t, Shape{1 << 31, 1 << 31}.Check(Int16), "overflows")
	require.ErrorContains(t, Shape{0, 1 << 32, 1 << 32}.Check(Int8), "overflows")
	require.ErrorContains(t, Shape{2, -1}.Check(Int8), "negative")
	require.ErrorContains(t, make(Shape, MaxRank+1).Check(Int8), "rank 33")
}

func TestDTypesAreReadByNameAndByCode(t *testing.T) {
	for d := Bool; d <= Complex128; d++ {
		got, err := ParseDType(d.String())
		require.NoError(t, err)
		require.Equal(t, d, got)
	}
	for code, want := range map[string]DType{"b1": Bool, "i8": Int64, "u2": Uint16, "f2": Float16, "c8": Complex64} {
		got, err := ParseDType(code)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := ParseDType("invalid")
	require.ErrorContains(t, err, `unsupported dtype "invalid"`)
}
