package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	define("take", ".x|a indices axis?", func(c *call) any {
		x, axis := alongAxis(c, nil)
		return take(c.arg("indices"), x, axis)
	})
	define("take_along_axis", "x|arr indices axis?", takeAlongAxis)
}

// indices returns a tensor of int64 positions along an axis. Those that the program spells out are checked now.
func (v value) indices(length int64) *expr.Node {
	x := v.tensor()
	if !isInteger(x.DType) && x.Shape.Size() > 0 {
		v.raise(calls.IndexError, "indices must be integers, not %v", x.DType)
	} else if length == 0 && x.Shape.Size() > 0 {
		v.raise(calls.IndexError, "there is nothing to take from an empty axis")
	}
	if spelled := v.s.spelled[x]; spelled.data != nil {
		_, items := spelled.nested()
		for _, item := range items {
			item.position(length)
		}
	}
	return v.cast(x, chunk.Int64)
}

func take(v value, x *expr.Node, axis int) *expr.Node {
	g, indices := v.s.g, v.indices(x.Shape[axis])
	shape := slices.Concat(x.Shape[:axis], indices.Shape, x.Shape[axis+1:])
	v.check(shape.Check(x.DType))
	return g.Reshape(g.Add(expr.Take{Axis: axis}, x, g.Flatten(indices)), shape)
}

// takeAlongAxis turns each index into a position in all of x, with the axis last so that a lane's are close together.
func takeAlongAxis(c *call) any {
	x, axis := alongAxis(c, big.NewInt(-1))
	indices, length, last := c.arg("indices").indices(x.Shape[axis]), x.Shape[axis], x.Rank()-1
	if indices.Rank() != x.Rank() {
		c.arg("indices").fail("indices must have %d axes, as x has", x.Rank())
	}
	x, indices = c.g.MoveAxis(x, axis, last), c.g.MoveAxis(indices, axis, last)
	axes := x.EveryAxis()
	axes[last] = axes[last].Unplaced()
	starts := c.use("reshape", c.use("multiply", c.use("arange", x.Shape[:last].Size()), length), x.Shape.With(last, 1))
	positions := c.use("add", c.g.Add(expr.Bound{Length: length}, indices), starts)
	taken := c.g.Add(expr.Take{Spread: length}, c.g.Flatten(x), c.g.Flatten(positions))
	for i := range last {
		if x.Shape[i] != positions.Shape[i] {
			axes[i] = positions.EveryAxis()[i]
		}
	}
	return c.g.MoveAxis(c.g.Reshape(taken, positions.Shape).WithAxes(axes), last, axis)
}
