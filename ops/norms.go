package ops

import (
	"math"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	defineNorm("linalg.norm", "x ord? axis? keepdims?", func(r reduction) *expr.Node {
		order := r.arg("ord")
		switch {
		case order.isNone() && (len(r.axes) <= 2 || r.arg("axis").isNone()):
			return r.vectorNorm(2)
		case len(r.axes) == 1:
			return r.vectorNorm(order.float())
		case len(r.axes) != 2:
			r.fail("a norm is along one axis or two, not %d", len(r.axes))
		}
		return r.matrixNorm(order)
	})
	defineNorm("linalg.vector_norm", "x * axis? keepdims? ord?", func(r reduction) *expr.Node { return r.vectorNorm(r.or("ord", 2.0).float()) })
	define("linalg.matrix_norm", "x * keepdims? ord?", func(c *call) any {
		return c.use("linalg.norm", c.arg("x"), c.or("ord", "fro"), chunk.Shape{-2, -1}, c.arg("keepdims"))
	})
}

// defineNorm adds a reduction of the magnitudes of a tensor.
func defineNorm(name, signature string, do func(r reduction) *expr.Node) {
	define(name, signature, func(c *call) any {
		r := newReduction(c)
		r.x = c.use("abs", c.cast(r.x, inexact(r.x.DType)))
		return r.finish(c.cast(do(r), r.x.DType))
	})
}

func (r reduction) vectorNorm(order float64) *expr.Node {
	x := r.cast(r.x, working(r.x.DType))
	switch {
	case math.IsInf(order, 1) && r.length() == 0:
		return r.fold(expr.Sum, x)
	case math.IsInf(order, 1):
		return r.fold(expr.Max, x)
	case math.IsInf(order, -1):
		return r.extreme(expr.Min, expr.Min)
	case order == 0:
		return r.fold(expr.Sum, r.of(x).truth())
	case order == 1:
		return r.fold(expr.Sum, x)
	}
	return r.use("power", r.fold(expr.Sum, r.use("power", x, order)), 1/order)
}

func (r reduction) matrixNorm(order value) *expr.Node {
	if order.data == "fro" || order.data == "f" {
		return r.vectorNorm(2)
	} else if _, isText := order.data.(string); order.data == "nuc" || !isText && math.Abs(order.float()) == 2 {
		return r.spectralNorm(order)
	} else if isText || math.Abs(order.float()) != 1 && !math.IsInf(order.float(), 0) {
		order.fail("ord %s is not supported for a matrix; use 'fro', 'nuc', 1, -1, 2, -2, inf or -inf", order.describe())
	}
	summed, compared := r.axes[:1], r.axes[1:]
	if math.IsInf(order.float(), 0) {
		summed, compared = compared, summed
	}
	r.x, r.axes = r.g.Reduce(expr.Sum, r.x, summed), compared
	return r.vectorNorm(math.Copysign(math.Inf(1), order.float()))
}
