package ops

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

// Functions that line tensors up and join them, or take one apart.

func init() {
	for name, rank := range map[string]int{"atleast_1d": 1, "atleast_2d": 2, "atleast_3d": 3} {
		define(name, "x", func(c *call) any { return atLeast(c, c.arg("x").tensor(), rank) })
	}
	defineStack("vstack", func(c *call, x *expr.Node) (*expr.Node, int) { return atLeast(c, x, 2), 0 })
	defineStack("hstack", func(c *call, x *expr.Node) (*expr.Node, int) { return atLeast(c, x, 1), min(max(x.Rank()-1, 0), 1) })
	defineStack("dstack", func(c *call, x *expr.Node) (*expr.Node, int) { return atLeast(c, x, 3), 2 })
	defineStack("column_stack", func(c *call, x *expr.Node) (*expr.Node, int) {
		if x.Rank() < 2 {
			return c.g.Reshape(x, chunk.Shape{x.Shape.Size(), 1}), 1
		}
		return x, 1
	})
	define("append", "x|arr values axis?", func(c *call) any {
		return c.use("concatenate", list{c.of(c.arg("x").tensor()), c.of(c.arg("values").tensor())}, c.arg("axis"))
	})
	define("unstack", "x * axis?", unstack)
	defineVariadic("broadcast_arrays", "", func(c *call) any { return broadcastArrays(c, c.arg("arrays").each()) })
	defineVariadic("broadcast_shapes", "", func(c *call) any {
		var shapes []chunk.Shape
		for _, item := range c.arg("arrays").each() {
			shapes = append(shapes, item.shape(chunk.Bool))
		}
		return c.ofShape(c.broadcastShapes(shapes))
	})
	define("matrix_transpose", "x", func(c *call) any { return c.use("swapaxes", c.arg("x"), -1, -2) })
	derived["mT"] = "matrix_transpose"
}

// defineStack adds a function that joins tensors, given what it makes of each and the axis that the first calls for.
func defineStack(name string, prepare func(c *call, x *expr.Node) (*expr.Node, int)) {
	define(name, "arrays|tup * dtype?", func(c *call) any {
		parts, axis := partsOf(c), 0
		for i, x := range slices.Backward(parts) {
			parts[i], axis = prepare(c, x)
		}
		return join(c, parts, axis)
	})
}

func atLeast(c *call, x *expr.Node, rank int) *expr.Node {
	switch {
	case x.Rank() >= rank:
		return x
	case rank == 3 && x.Rank() > 0:
		return c.use("expand_dims", atLeast(c, x, 2), 2)
	}
	return c.g.Reshape(x, slices.Concat(strided.Ones(rank-x.Rank()), x.Shape))
}

func unstack(c *call) any {
	x := c.arg("x").tensor()
	axis := c.or("axis", false).axis(x.Rank())
	if x.Shape[axis] > maxParts {
		c.fail("unstack makes at most %d tensors, and axis %d has %d elements", maxParts, axis, x.Shape[axis])
	}
	parts := tuple{}
	for i := range x.Shape[axis] {
		parts = append(parts, c.of(c.use("squeeze", c.g.Slice(x, axis, i, 1, 1), axis)))
	}
	return parts
}

func (v value) broadcastShapes(shapes []chunk.Shape) chunk.Shape {
	shape, ok := expr.Broadcast(shapes...)
	if !ok {
		v.fail("the shapes %v cannot be broadcast together", shapes)
	}
	return shape
}

func broadcastArrays(c *call, items []value) (all tuple) {
	var shapes []chunk.Shape
	for _, item := range items {
		shapes = append(shapes, item.tensor().Shape)
	}
	shape := c.broadcastShapes(shapes)
	for _, item := range items {
		all = append(all, item.of(c.use("broadcast_to", item, shape)))
	}
	return all
}
