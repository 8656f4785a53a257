package ops

import (
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

// These modes of pad compute their elements, and do not only copy them.

var statisticModes = map[string]string{"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}

// padComputed extends one axis after another, each from what the earlier ones have made, as NumPy does.
func padComputed(c *call, x *expr.Node, mode string) *expr.Node {
	lengths, ends := c.arg("stat_length").pairs(x.Rank()), c.or("end_values", false).pairs(x.Rank())
	for axis, p := range padWidths(c, x, mode) {
		checkPadding(c, x, p)
		length, parts := x.Shape[axis], []*expr.Node{x}
		for side, width := range [2]int64{p.Before, p.After} {
			if width == 0 {
				continue
			}
			var part *expr.Node
			switch mode {
			case "linear_ramp":
				part = ramp(c, c.g.Slice(x, axis, int64(side)*(length-1), 1, 1), axis, width, ends[axis][side], side == 1)
			case "reflect", "symmetric":
				part = oddReflection(c, x, p, side == 1)
			default:
				part = c.use("broadcast_to", statistic(c, x, axis, mode, lengths[axis][side], side == 1), x.Shape.With(axis, width))
			}
			parts = slices.Insert(parts, side*len(parts), part)
		}
		x = c.g.Concat(parts, axis)
	}
	return x
}

// statistic returns a statistic of the elements at one end of an axis.
func statistic(c *call, x *expr.Node, axis int, mode string, length value, atEnd bool) *expr.Node {
	count, start := x.Shape[axis], int64(0)
	if !length.isNone() {
		count = min(length.count(), count)
	}
	if count == 0 && mode != "mean" && mode != "median" {
		length.fail("a stat_length of 0 gives no value to pad with")
	}
	if atEnd {
		start = x.Shape[axis] - count
	}
	y := c.use(statisticModes[mode], c.g.Slice(x, axis, start, 1, count), axis)
	if isInteger(x.DType) && !isInteger(y.DType) {
		y = c.use("rint", y)
	}
	return c.use("expand_dims", c.cast(y, x.DType), axis)
}

// along returns a tensor of one axis as one axis of some number of them.
func (v value) along(x *expr.Node, axis, rank int) *expr.Node {
	return v.s.g.Reshape(x, strided.Ones(rank).With(axis, x.Shape[0]))
}

// ramp goes from an end value toward an edge in equal steps, and is reversed after the axis.
func ramp(c *call, edge *expr.Node, axis int, width int64, end value, reversed bool) *expr.Node {
	y := spaced(c, end.as(promote(end.naturalType(), chunk.Float64)), edge, c.along(c.use("arange", float64(width)), axis, edge.Rank()), width, edge.DType)
	if reversed {
		return c.use("flip", y, axis)
	}
	return y
}

// oddReflection returns one side of an axis padded with mirror images that are turned about the edges' values. Such
// padding repeats with the period of the even one, and rises with each period by twice the difference of the edges.
func oddReflection(c *call, x *expr.Node, p expr.Pad, after bool) *expr.Node {
	length, d := x.Shape[p.Axis], x.DType
	if d == chunk.Bool {
		x = c.cast(x, chunk.Int64)
	}
	width := p.After
	if !after { // the side before is the side after of the flipped axis, flipped
		x, width = c.use("flip", x, p.Axis), p.Before
	}
	even := c.g.Slice(c.g.Pad(x, expr.Pad{Axis: p.Axis, After: width, Mode: p.Mode}), p.Axis, length, 1, width)
	near, far, half := c.g.Slice(x, p.Axis, length-1, 1, 1), c.g.Slice(x, p.Axis, 0, 1, 1), length
	if p.Mode == "reflect" {
		half--
	}
	y := even
	if length > 1 {
		y = c.use("subtract", c.use("multiply", near, 2), even)
	}
	if length > 1 && width > half {
		images := c.along(c.use("floor_divide", c.use("arange", width), half), p.Axis, x.Rank())
		periods := c.cast(c.use("floor_divide", c.use("add", images, 1), 2), x.DType)
		rise := c.use("multiply", c.use("multiply", c.use("subtract", near, far), 2), periods)
		further := c.use("add", c.use("where", c.use("remainder", images, 2), even, y), rise)
		y = c.use("where", images, further, y)
	}
	if y = c.cast(y, d); !after {
		return c.use("flip", y, p.Axis)
	}
	return y
}

// checkPadding checks that an axis can be extended.
func checkPadding(c *call, x *expr.Node, p expr.Pad) {
	length := big.NewInt(x.Shape[p.Axis])
	length.Add(length, big.NewInt(p.Before)).Add(length, big.NewInt(p.After))
	if c.resized(x, p.Axis, length) > 0 && x.Shape[p.Axis] == 0 && p.Mode != "constant" {
		c.fail("axis %d is empty, so the mode %q has nothing to extend it with", p.Axis, p.Mode)
	}
}
