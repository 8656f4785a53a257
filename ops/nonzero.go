package ops

import (
	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

func init() {
	define("flatnonzero", "x|a", func(c *call) any { return c.truePositions(c.arg("x").truth()) })
	define("nonzero", ".x|a", func(c *call) any { return nonzero(c.arg("x")) })
	define("argwhere", "x|a", func(c *call) any {
		mask := c.arg("x").truth()
		flat := c.truePositions(mask)
		if mask.Rank() == 0 {
			return c.use("zeros", chunk.Shape{flat.Shape[0], 0}, chunk.Int64)
		}
		column := c.g.Reshape(flat, chunk.Shape{flat.Shape[0], 1})
		if mask.Rank() == 1 {
			return column
		}
		steps := make([]int64, mask.Rank())
		for axis := range steps {
			steps[axis] = mask.Shape[axis+1:].Size()
		}
		return c.use("remainder", c.use("floor_divide", column, c.int64s(steps...)), c.int64s(mask.Shape...))
	})
}

// int64s returns a tensor of one axis.
func (v value) int64s(elements ...int64) *expr.Node {
	return v.s.g.Literal(chunk.Int64, chunk.Shape{int64(len(elements))}, strided.BytesOf(append([]int64{}, elements...)))
}

// truePositions returns the positions, in C order, of the true elements of a mask.
func (v value) truePositions(mask *expr.Node) *expr.Node {
	flat := v.s.g.Flatten(mask)
	if _, spelled := flat.Op.(expr.Literal); spelled || flat.Shape[0] == 0 {
		return v.countedPositions(flat)
	}
	return v.s.g.Add(expr.Nonzero{Total: v.s.fact(v.s.g.Add(expr.CountTrue{}, flat))}, flat)
}

// countedPositions is truePositions for a mask of one axis whose total is needed anyway, to select with it.
func (v value) countedPositions(mask *expr.Node) *expr.Node {
	return v.s.g.Add(expr.Nonzero{Total: v.total(mask)}, mask)
}

// nonzero returns a tensor of indices for each axis.
func nonzero(v value) tuple {
	mask := v.truth()
	if mask.Rank() == 0 {
		v.fail("nonzero needs a tensor with at least one axis")
	}
	flat, indices := v.truePositions(mask), make(tuple, mask.Rank())
	for axis, length := range mask.Shape {
		along := flat
		if step := mask.Shape[axis+1:].Size(); step > 1 {
			along = v.use("floor_divide", along, step)
		}
		if axis > 0 {
			along = v.use("remainder", along, length)
		}
		indices[axis] = v.of(along)
	}
	return indices
}
