package ops

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	define("diagonal", ".x|a offset? axis1? axis2?", func(c *call) any { return chosenDiagonal(c) })
	define("trace", ".x|a offset? axis1? axis2? dtype?", func(c *call) any { return c.use("sum", chosenDiagonal(c), -1, c.arg("dtype")) })
	define("diag", "x|v k?", func(c *call) any {
		x, k := c.arg("x").tensor(), c.or("k", false).integer()
		if x.Rank() == 2 {
			return diagonal(c, x, k, 0, 1)
		} else if x.Rank() != 1 {
			c.arg("x").fail("diag takes one or two axes, not %d", x.Rank())
		}
		rows := zeroPad(c, x, 0, max(-k, 0), max(k, 0))
		side := rows.Shape[0]
		return c.use("where", c.use("eye", side, side, k, chunk.Bool), c.along(rows, 0, 2), c.of(false).as(x.DType))
	})
	for name, keeps := range map[string]string{"triu": "greater_equal", "tril": "less_equal"} {
		define(name, "x|m k?", func(c *call) any {
			x := c.arg("x").tensor()
			if x.Rank() == 0 {
				c.arg("x").fail("%s needs an axis", name)
			}
			rows, columns := x.Shape[max(x.Rank()-2, 0)], x.Shape[x.Rank()-1]
			edge := c.use("add", c.along(c.use("arange", rows), 0, 2), min(max(c.or("k", false).integer(), -rows), columns))
			return c.use("where", c.use(keeps, c.use("arange", columns), edge), x, c.of(false).as(x.DType))
		})
	}
}

func chosenDiagonal(c *call) *expr.Node {
	x := c.arg("x").tensor()
	axes := c.of(tuple{c.or("axis1", false), c.or("axis2", true)}).axes(x.Rank())
	return diagonal(c, x, c.or("offset", false).integer(), axes[0], axes[1])
}

// diagonal returns the elements whose index along the second axis is that along the first plus an offset, as a last axis.
func diagonal(c *call, x *expr.Node, offset int64, first, second int) *expr.Node {
	if offset = min(max(offset, -x.Shape[first]), x.Shape[second]); first > second {
		first, second, offset = second, first, -offset
	}
	rows, columns := x.Shape[first], x.Shape[second]
	row, column := max(-offset, 0), max(offset, 0)
	x = c.g.MoveAxis(x, first, second-1)
	flat := c.g.Reshape(x, slices.Concat(x.Shape[:second-1], chunk.Shape{rows * columns}, x.Shape[second+1:]))
	picked := c.g.Slice(flat, second-1, row*columns+column, columns+1, min(rows-row, columns-column))
	return c.g.MoveAxis(picked, second-1, picked.Rank()-1)
}
