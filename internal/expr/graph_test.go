package expr_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/expr"
)

func input(g *expr.Graph, shape ...int64) *expr.Node {
	return g.Add(expr.Input{Tensor: expr.Tensor{DType: chunk.Float32, Shape: shape}, Name: "x"})
}

func TestEqualSubgraphsAreOneNode(t *testing.T) {
	g := expr.NewGraph()
	build := func(axes ...int) *expr.Node { return g.Reduce(expr.Max, g.Slice(input(g, 8, 6), 0, 1, 2, 3), axes) }
	require.Same(t, build(0, 1), build(1, 0))
	require.NotSame(t, build(0), build(1))
	require.Equal(t, 5, g.Len())
}

func TestViewsAndReshapesHaveOneForm(t *testing.T) {
	g := expr.NewGraph()
	x := input(g, 8, 6)
	flip := func(x *expr.Node) *expr.Node { return g.Slice(x, 1, 5, -1, 6) }
	require.Same(t, x, flip(flip(x)))
	require.Same(t, x, g.MoveAxis(g.MoveAxis(x, 0, 1), 0, 1))
	require.Same(t, x, g.Reshape(g.Flatten(x), x.Shape))
	require.Same(t, x, g.Reshape(g.Reshape(x, chunk.Shape{1, 8, 1, 6}), x.Shape))
	require.Same(t, g.Slice(x, 0, 3, 4, 2), g.Slice(g.Slice(x, 0, 1, 2, 4), 0, 1, 2, 2))
	require.Equal(t, chunk.Region{chunk.Range(3, 5), chunk.Range(0, 6)}, flip(g.Slice(x, 0, 3, 4, 2)).Op.(expr.View).Bounds())
}

func TestTheLimitCountsEveryRequest(t *testing.T) {
	g := expr.NewGraph()
	g.Limit = 2
	err := func() (err error) {
		defer expr.Catch(&err)
		input(g, 1)
		g.Unlimited(func() { input(g, 2); input(g, 3) })
		input(g, 1)
		require.Equal(t, 3, g.Len())
		input(g, 1)
		return nil
	}()
	require.ErrorContains(t, err, "more than 2 operations")
}

// version1 is a document as this release writes it, which later ones must read.
const version1 = `{"version":1,"nodes":[` +
	`{"op":"normal","attributes":{"dtype":"float32","shape":[4,3],"seed":"18446744073709551615","mean":"NaN","deviation":"2.5"},"dtype":"float32","shape":[4,3]},` +
	`{"op":"view","attributes":{"origin":[3,0],"dims":[{"len":2,"from":0,"step":-2},{"len":3,"from":1,"step":1}]},"inputs":[0],"dtype":"float32","shape":[2,3]},` +
	`{"op":"reduce","attributes":{"fold":"sum","axes":[1]},"inputs":[1],"dtype":"float64","shape":[2,1],"label":"sum"}` +
	`],"outputs":[{"name":"y","node":2}]}`

func TestTheJSONFormIsStable(t *testing.T) {
	g := expr.NewGraph()
	input(g, 5) // dead, and so left out
	random := expr.Random{Tensor: expr.Tensor{DType: chunk.Float32, Shape: chunk.Shape{4, 3}}, Seed: math.MaxUint64}
	y := g.Reduce(expr.Sum, g.Slice(g.Add(expr.Normal{Random: random, Mean: expr.Float(math.NaN()), Deviation: 2.5}), 0, 3, -2, 2), []int{1})
	text, err := expr.Marshal([]expr.Output{{Name: "y", Node: y}})
	require.NoError(t, err)
	require.Equal(t, version1, string(text))

	outputs, err := g.Unmarshal(text)
	require.NoError(t, err)
	require.Same(t, y, outputs[0].Node)
}

func TestMalformedDocumentsNameTheirFault(t *testing.T) {
	for _, c := range [][3]string{
		{`"version":1`, `"version":2`, "version 2"},
		{`"op":"view"`, `"op":"vue"`, `node 1 of the graph: there is no operation "vue"`},
		{`"origin":[3,0]`, `"origin":[1,0]`, "outside the shape (4, 3)"},
		{`"step":-2`, `"step":-9223372036854775808`, "outside the shape"},
		{`"from":1`, `"from":2`, "rank 2"},
		{`"inputs":[1]`, `"inputs":[2]`, "not an earlier node"},
		{`"inputs":[1]`, `"inputs":[0,1]`, "cannot take 2 inputs"},
		{`"axes":[1]`, `"axes":[1,1]`, "given twice"},
		{`"axes":[1]`, `"axes":[0]`, "gives float64 (1, 3) here, not float64 (2, 1)"},
		{`"fold":"sum"`, `"fold":"sum","out":1`, `unknown field "out"`},
		{`"shape":[4,3],"seed"`, `"shape":[-4,3],"seed"`, "negative"},
		{`"node":2`, `"node":3`, "has 3 nodes"},
		{`}]}`, `}]`, "not valid JSON"},
	} {
		_, err := expr.NewGraph().Unmarshal([]byte(strings.ReplaceAll(version1, c[0], c[1])))
		require.ErrorContains(t, err, c[2])
	}
}
