package ops

import (
	"math"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

func init() {
	define("median nanmedian", "x|a axis? * keepdims?", func(c *call) any { return quantile(c, c.of(0.5), 1, "median") })
	for names, whole := range map[string]float64{"quantile nanquantile": 1, "percentile nanpercentile": 100} {
		define(names, "x|a q axis? * method? keepdims?", func(c *call) any {
			return quantile(c, c.arg("q"), whole, c.or("method", "linear").oneOf("linear", "lower", "higher", "nearest", "midpoint"))
		})
	}
}

// quantile picks the two elements around each fraction of each lane, and goes between them as NumPy does.
func quantile(c *call, q value, whole float64, method string) *expr.Node {
	r := newReduction(c)
	qShape, items := q.nested()
	if len(items) > expr.MaxQuantiles || len(items) == 0 || len(qShape) > 2 {
		q.fail("q must be a number or a list of 1 to %d", expr.MaxQuantiles)
	}
	fractions := make([]float64, len(items))
	for i, item := range items {
		if fractions[i] = item.float() / whole; !(fractions[i] >= 0 && fractions[i] <= 1) {
			item.fail("q must lie from 0 to %v", whole)
		}
	}
	if whole == 1 && method == "linear" && rung(q.tensor().DType) < 2 { // 0 and 1 fall on elements, which NumPy leaves as they are
		method = "lower"
	}
	kept := slices.Clone(r.x.Shape)
	for _, axis := range r.axes {
		kept[axis] = 1
	}
	shape := slices.Concat(qShape, r.finish(c.g.Constant(chunk.Bool, kept, []byte{0})).Shape)
	d, axes := inexact(r.x.DType), append(make([]expr.Axis, len(qShape)), r.reducedAxes()...)
	if !q.isWeak() && d.Kind() == chunk.Float {
		d = promote(d, q.tensor().DType)
	}
	if r.length() == 0 && strings.HasSuffix(c.name, "median") {
		return c.use("full", shape, math.NaN(), d).WithAxes(axes)
	}
	r.ordered()
	dims := expr.Dims(r.x)
	lanes := c.g.View("", r.x, nil, slices.Concat(dropDims(dims, r.axes), pickDims(dims, r.axes)))
	lanes = c.g.Reshape(lanes, append(slices.Clone(lanes.Shape[:len(dims)-len(r.axes)]), r.length()))
	y := interpolate(r, lanes, fractions, method, d)
	return c.use("reshape", c.g.MoveAxis(y, y.Rank()-1, 0), shape).WithAxes(axes)
}

// interpolate returns the quantiles of each lane along the last axis.
func interpolate(r reduction, lanes *expr.Node, fractions []float64, method string, d chunk.DType) *expr.Node {
	last, n := lanes.Rank()-1, int64(len(fractions))
	counts := r.use("full", lanes.Shape.With(last, 1), r.length())
	if r.skipNaN {
		counts = r.g.Reduce(expr.NotNaN, lanes, []int{last})
	}
	sought, keepsNaN := fractions, !r.skipNaN && rung(lanes.DType) >= 2
	if keepsNaN { // a lane has a NaN if its last element in order is one
		sought = append(slices.Clip(fractions), 1)
	}
	picked := r.g.Named("select", expr.Neighbours{Fractions: sought, Method: method}, lanes, counts)
	a, b := r.g.Slice(picked, last, 0, 2, n), r.g.Slice(picked, last, 1, 2, n)
	y := map[string]*expr.Node{"lower": a, "nearest": a, "higher": b}[method]
	if y == nil {
		gap := r.use("subtract", r.cast(b, chunk.Float64), r.cast(a, chunk.Float64))
		if isInteger(lanes.DType) { // exactly, also past 2^53
			gap = r.cast(r.use("subtract", r.cast(b, chunk.Uint64), r.cast(a, chunk.Uint64)), chunk.Float64)
		}
		a, b = r.cast(a, chunk.Float64), r.cast(b, chunk.Float64)
		y = r.use("where", r.use("equal", a, b), a, r.use("divide", r.use("add", a, b), 2))
		if method == "linear" {
			place := r.use("multiply", r.use("subtract", counts, 1), r.g.Literal(chunk.Float64, chunk.Shape{n}, strided.BytesOf(fractions)))
			share := r.use("subtract", place, r.use("floor", place))
			y = r.use("where", r.use("less", share, 0.5), r.use("add", a, r.use("multiply", gap, share)),
				r.use("subtract", b, r.use("multiply", gap, r.use("subtract", 1, share))))
		}
		y = r.cast(y, d)
	}
	if !keepsNaN {
		return y
	}
	return r.use("where", r.use("isnan", r.g.Slice(picked, last, 2*n, 1, 1)), math.NaN(), y)
}
