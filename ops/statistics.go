package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	define("ptp", "x|a axis? * keepdims?", func(c *call) any {
		r := newReduction(c)
		return r.finish(c.use("subtract", r.extreme(expr.Max, expr.Max), r.extreme(expr.Min, expr.Min)))
	})
	define("average", "x|a axis? weights? returned? * keepdims?", average)
	define("cov", "x|m y? rowvar? bias? ddof? fweights? aweights? * dtype?", func(c *call) any { return c.use("squeeze", covariance(c)) })
	define("corrcoef", "x y? rowvar? * dtype?", correlation)
}

func average(c *call) any {
	r := newReduction(c)
	mean := c.cast(r.mean(), inexact(r.x.DType))
	total := c.of(big.NewInt(r.length())).as(mean.DType)
	if !c.arg("weights").isNone() {
		weights := r.weights()
		d := promote(inexact(r.x.DType), weights.DType)
		sum := r.fold(expr.Sum, c.cast(weights, d))
		if c.of(c.use("any", c.use("equal", sum, 0))).known().flag() {
			c.arg("weights").raise(calls.ZeroDivisionError, "the weights add up to zero")
		}
		mean = c.cast(c.use("divide", r.fold(expr.Sum, c.use("multiply", c.cast(r.x, d), c.cast(weights, d))), sum), d)
		total = c.cast(sum, d)
	}
	if !c.arg("returned").flag() {
		return r.finish(mean)
	}
	return tuple{c.of(r.finish(mean)), c.of(r.finish(c.use("broadcast_to", total, mean.Shape)))}
}

// weights returns the argument of that name with as many axes as the tensor. It has the tensor's shape, or that of the
// axes that are reduced.
func (r reduction) weights() *expr.Node {
	weights := r.arg("weights").tensor()
	if slices.Equal(weights.Shape, r.x.Shape) {
		return weights
	}
	if r.arg("axis").isNone() || !slices.EqualFunc(weights.Shape, r.axes, func(n int64, axis int) bool { return n == r.x.Shape[axis] }) {
		r.arg("weights").fail("the weights have shape %v, which is neither %v nor its lengths along the given axes", weights.Shape, r.x.Shape)
	}
	return r.g.View("", weights, nil, placeDims(slices.Repeat([]expr.Dim{{Len: 1}}, r.x.Rank()-len(r.axes)), expr.Dims(weights), r.axes))
}

// observations returns the arguments x and y as one matrix, and the axis along which its observations lie.
func observations(c *call) (x *expr.Node, axis int) {
	d, rowVariables := chunk.Float64, c.or("rowvar", true).flag()
	var parts list
	for _, name := range []string{"x", "y"} {
		if c.arg(name).isNone() {
			continue
		}
		part := c.arg(name).tensor()
		if part.Rank() > 2 {
			c.arg(name).fail("%s takes at most two axes, not %d", c.name, part.Rank())
		}
		isRow := part.Rank() < 2 || name == "y" && part.Shape[0] == 1
		if part = atLeast(c, part, 2); isRow && !rowVariables {
			part = c.use("transpose", part)
		}
		d, parts = promote(d, part.DType), append(parts, c.of(part))
	}
	if rowVariables {
		axis = 1
	}
	return c.cast(c.use("concatenate", parts, 1-axis), c.arg("dtype").dtype(d)), axis
}

func covariance(c *call) *expr.Node {
	x, axis := observations(c)
	count, lost := x.Shape[axis], c.of(!c.arg("bias").flag())
	if !c.arg("ddof").isNone() {
		lost = c.of(c.arg("ddof").bigInt())
	}
	var weights *expr.Node
	for _, name := range []string{"fweights", "aweights"} {
		if given := c.arg(name); !given.isNone() {
			own := c.along(checkedWeights(given, count), axis, 2)
			if weights != nil {
				own = c.use("multiply", weights, own)
			}
			weights = own
		}
	}
	axes := []int{axis}
	total, weighted := c.use("array", count), func(x *expr.Node) *expr.Node { return x }
	if weights != nil {
		total, weighted = c.use("sum", weights), func(x *expr.Node) *expr.Node { return c.use("multiply", x, weights) }
		if given := c.arg("aweights"); !given.isNone() {
			lost = c.of(c.use("multiply", c.use("divide", c.use("sum", weighted(c.along(given.tensor(), axis, 2))), total), lost))
		}
	}
	centred := c.use("subtract", x, c.cast(c.use("divide", c.g.Reduce(expr.RealSum, weighted(x), axes), total), x.DType))
	other := weighted(centred)
	if other.DType.Kind() == chunk.Complex {
		other = c.use("conj", other)
	}
	sums := matmul(c, c.g.MoveAxis(centred, axis, 1), c.g.MoveAxis(other, axis, 0))
	return c.cast(c.use("divide", sums, c.use("maximum", c.use("subtract", total, lost), 0.0)), sums.DType)
}

// checkedWeights returns a weight for each of some observations, as float64.
func checkedWeights(v value, count int64) *expr.Node {
	weights := v.as(chunk.Float64)
	if !slices.Equal(weights.Shape, chunk.Shape{count}) {
		v.fail("%s has shape %v, and there are %d observations", v.role, weights.Shape, count)
	}
	bad := v.use("less", weights, 0)
	if v.role == "fweights" {
		bad = v.use("bitwise_or", bad, v.use("not_equal", weights, v.use("rint", weights)))
	}
	if v.of(v.use("any", bad)).known().flag() {
		v.fail("%s may not be negative, and frequencies are whole numbers", v.role)
	}
	return weights
}

func correlation(c *call) any {
	sums := covariance(c)
	deviations := c.use("sqrt", c.use("real", diagonal(c, sums, 0, 0, 1)))
	y := c.use("divide", c.use("divide", sums, c.along(deviations, 0, 2)), deviations)
	parts := c.use("view", c.use("expand_dims", y, -1), partOf(y.DType))
	return c.use("squeeze", c.use("view", c.use("clip", parts, -1, 1), y.DType))
}
