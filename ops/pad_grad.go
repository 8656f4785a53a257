package ops

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

func init() { define("pad_grad", "dy pad_width mode?", padGrad) }

// padGrad undoes pad one axis at a time: each run of copies is moved back to where it came from, and added.
func padGrad(c *call) any {
	y, mode := c.arg("dy").tensor(), padMode(c)
	d := y.DType
	if mode != "constant" {
		y = c.cast(y, map[int]chunk.DType{0: d, 1: d, 2: chunk.Float64, 3: chunk.Complex128}[rung(d)])
	}
	for axis, p := range padWidths(c, y, mode) {
		length := y.Shape[axis] - p.Before - p.After
		switch {
		case p.Before > y.Shape[axis] || p.After > y.Shape[axis]-p.Before:
			c.arg("pad_width").fail("pad_width is more than the %d elements of axis %d", y.Shape[axis], axis)
		case mode == "constant" || length == y.Shape[axis]:
			y = c.g.Slice(y, axis, p.Before, 1, length)
		case length == 0:
			c.fail("axis %d would be empty, so the mode %q cannot have extended it", axis, mode)
		default:
			y = foldBack(c, y, p, length)
		}
	}
	return c.cast(y, d)
}

func zeroPad(c *call, x *expr.Node, axis int, before, after int64) *expr.Node {
	zero := make([]byte, x.Size())
	return c.g.Pad(x, expr.Pad{Axis: axis, Before: before, After: after, Mode: "constant", Values: [2][]byte{zero, zero}})
}

func foldBack(c *call, y *expr.Node, p expr.Pad, length int64) *expr.Node {
	if length == 1 {
		p.Mode = "edge"
	}
	// A side that is longer than the mode's period is first summed into one period. An edge repeats at once.
	period := max(view.Mode(p.Mode).Period(length), 1)
	side := func(start, width int64, atFront bool) *expr.Node {
		x := c.g.Slice(y, p.Axis, start, 1, width)
		if width <= period {
			return x
		}
		periods := strided.CeilDiv(width, period)
		if missing := periods*period - width; atFront {
			x = zeroPad(c, x, p.Axis, missing, 0)
		} else {
			x = zeroPad(c, x, p.Axis, 0, missing)
		}
		stacked := c.g.Reshape(x, slices.Insert(x.Shape.With(p.Axis, period), p.Axis, periods))
		return c.cast(c.g.Reshape(c.g.Reduce(expr.Sum, stacked, []int{p.Axis}), x.Shape.With(p.Axis, period)), y.DType)
	}
	front, back := side(0, p.Before, true), side(p.Before+length, p.After, false)
	sum := c.g.Slice(y, p.Axis, p.Before, 1, length)
	p.Before, p.After = front.Shape[p.Axis], back.Shape[p.Axis]
	view.Padding{Before: p.Before, After: p.After, Mode: view.Mode(p.Mode)}.Copies(length, func(at, count, start, step int64) {
		from := front
		if at >= p.Before+length {
			from, at = back, at-p.Before-length
		} else if at >= p.Before {
			return
		}
		copies := c.g.Slice(from, p.Axis, at, 1, count)
		if step < 0 {
			copies, start = c.use("flip", copies, p.Axis), start-count+1
		}
		sum = c.use("add", sum, zeroPad(c, copies, p.Axis, start, length-start-count))
	})
	return sum
}
