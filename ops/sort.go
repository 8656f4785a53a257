package ops

import (
	"math/big"

	"outcore/chunk"
	"outcore/internal/exec/sorting"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	// sort is no method, because NumPy's sorts in place and returns None.
	define("sort", "x|a axis? descending? * kind? stable?", func(c *call) any {
		x, axis := sortable(c)
		return c.g.Add(expr.Sort{Axis: axis, Descending: c.arg("descending").flag()}, x)
	})
	define("argsort", ".x|a axis? descending? * kind? stable?", func(c *call) any {
		liftScalar(c)
		x, axis := sortable(c)
		c.check(sorting.CheckRanked(x.DType, x.Shape[axis]))
		c.check(x.Shape.Check(chunk.Int64))
		return c.g.Named("argsort", expr.Sort{Axis: axis, Descending: c.arg("descending").flag(), Positions: true}, x)
	})
	define("topk", "x|a k axis? largest?", topK)
}

// sortable returns the tensor and axis to order. Every kind of sort gives the same result here.
func sortable(c *call) (*expr.Node, int) {
	x, axis := alongAxis(c, big.NewInt(-1))
	if x.DType.Kind() == chunk.Complex {
		c.arg("x").raise(calls.NotImplementedError, "%s does not support %v: complex numbers have no order", c.name, x.DType)
	}
	if kind := c.arg("kind"); !kind.isNone() {
		kind.oneOf("quicksort", "mergesort", "heapsort", "stable")
	}
	c.arg("stable").flag()
	c.check(x.Shape.Check(chunk.Int32)) // no word is narrower
	return x, axis
}

func topK(c *call) any {
	x, axis := sortable(c)
	k, largest := c.arg("k").count(), c.or("largest", true).flag()
	if k > x.Shape[axis] {
		c.arg("k").fail("k is %d, and axis %d has only %d elements", k, axis, x.Shape[axis])
	}
	c.check(sorting.CheckRanked(x.DType, x.Shape[axis]))
	c.check(x.Shape.With(axis, k).Check(chunk.Int64))
	values := expr.TopK{Sort: expr.Sort{Axis: axis, Descending: largest}, K: k}
	positions := values
	positions.Positions = true
	return tuple{c.of(c.g.Add(values, x)), c.of(c.g.Add(positions, x))}
}
