package ops

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	define("matmul", "x1 x2 * dtype?", func(c *call) any {
		operands := inType(c, c.arg("x1"), c.arg("x2"))
		return matmul(c, operands[0].tensor(), operands[1].tensor())
	})
	define("dot", ".a b", dot)
}

// checkInner checks that the last axis of x matches the last but one of y, or its only one.
func checkInner(c *call, x, y *expr.Node) {
	if x.Rank() == 0 || y.Rank() == 0 || x.Shape[x.Rank()-1] != y.Shape[max(y.Rank()-2, 0)] {
		c.fail("%s cannot multiply the shapes %v and %v: their inner lengths differ", c.name, x.Shape, y.Shape)
	}
}

func matmul(c *call, x, y *expr.Node) *expr.Node {
	checkInner(c, x, y)
	switch {
	case y.Rank() == 1:
		return c.use("squeeze", matmul(c, x, c.use("expand_dims", y, 1)), -1)
	case x.Rank() == 1:
		return c.use("squeeze", matmul(c, c.use("expand_dims", x, 0), y), -2)
	}
	batch, ok := expr.Broadcast(x.Shape[:x.Rank()-2], y.Shape[:y.Rank()-2])
	if !ok {
		c.fail("the leading axes of %v and %v cannot be broadcast together", x.Shape, y.Shape)
	}
	d := promote(x.DType, y.DType)
	wide := []chunk.DType{chunk.Int64, chunk.Int64, chunk.Float64, chunk.Complex128}[rung(d)]
	operand := func(x *expr.Node) *expr.Node {
		return c.use("broadcast_to", x, slices.Concat(batch, x.Shape[x.Rank()-2:]))
	}
	c.check(slices.Concat(batch, chunk.Shape{x.Shape[x.Rank()-2], y.Shape[y.Rank()-1]}).Check(wide))
	return c.g.Add(expr.MatMul{DType: d}, operand(x), operand(y))
}

func dot(c *call) any {
	x, y := c.arg("a").tensor(), c.arg("b").tensor()
	if x.Rank() == 0 || y.Rank() == 0 {
		return c.use("multiply", x, y)
	}
	checkInner(c, x, y)
	y = c.g.MoveAxis(y, max(y.Rank()-2, 0), 0)
	rows, columns := x.Shape[:x.Rank()-1], y.Shape[1:]
	product := matmul(c, c.g.Reshape(x, chunk.Shape{rows.Size(), y.Shape[0]}), c.g.Reshape(y, chunk.Shape{y.Shape[0], columns.Size()}))
	return c.use("reshape", product, slices.Concat(rows, columns))
}
