package ops

import (
	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() { defineVariadic("gradient", "* axis? edge_order?", gradient) }

func gradient(c *call) any {
	arguments := c.arg("arrays").each()
	if len(arguments) == 0 {
		c.fail("gradient needs a tensor")
	}
	x, spacings, order := arguments[0].tensor(), arguments[1:], c.or("edge_order", true).integer()
	axes := c.arg("axis").axes(x.Rank())
	switch {
	case order != 1 && order != 2:
		c.arg("edge_order").mustBe("1 or 2")
	case x.DType == chunk.Bool:
		arguments[0].raise(calls.TypeError, "gradient does not support bool")
	case len(spacings) != 0 && len(spacings) != len(axes) && (len(spacings) > 1 || spacings[0].tensor().Rank() > 0):
		c.fail("gradient takes one spacing, or one for each of %d axes", len(axes))
	}
	var results tuple
	for i, axis := range axes {
		if x.Shape[axis] <= order {
			c.fail("gradient needs more than %d elements along axis %d", order, axis)
		}
		d := differences{c, c.cast(x, inexact(x.DType)), axis, c.of(1.0)}
		if len(spacings) > 0 {
			d.spacing = spacings[i%len(spacings)]
		}
		results = append(results, c.of(d.derivative(order)))
	}
	if len(results) == 1 {
		return results[0].data
	}
	return results
}

// differences is a tensor whose derivative along an axis is wanted. Its spacing is a number, or the coordinates.
type differences struct {
	*call
	x       *expr.Node
	axis    int
	spacing value
}

func (d differences) at(start, count int64) *expr.Node {
	return d.g.Slice(d.x, d.axis, start, 1, count)
}

// steps returns the distances from count points to their successors.
func (d differences) steps(start, count int64) value {
	coordinates := d.spacing.tensor()
	if coordinates.Rank() == 0 {
		return d.spacing
	} else if coordinates.Rank() > 1 || coordinates.Shape[0] != d.x.Shape[d.axis] {
		d.spacing.fail("the coordinates have shape %v, and axis %d has %d elements", coordinates.Shape, d.axis, d.x.Shape[d.axis])
	}
	steps := d.use("diff", d.cast(coordinates, inexact(coordinates.DType)))
	return d.of(d.along(d.g.Slice(steps, 0, start, 1, count), d.axis, d.x.Rank()))
}

func (d differences) derivative(order int64) *expr.Node {
	n := d.x.Shape[d.axis]
	slope := func(start, count, reach int64, run any) *expr.Node {
		return d.use("divide", d.use("subtract", d.at(start+reach, count), d.at(start, count)), run)
	}
	first, last := slope(0, 1, 1, d.steps(0, 1)), slope(n-2, 1, 1, d.steps(n-2, 1))
	if order == 2 {
		first, last = d.parabola(0, 1, 0), d.parabola(n-3, 1, 2)
	}
	inner := d.parabola(0, n-2, 1)
	if d.spacing.tensor().Rank() == 0 {
		inner = slope(0, n-2, 2, operate(d.value, "*", []value{d.of(2.0), d.spacing}))
	}
	return d.g.Concat([]*expr.Node{d.cast(first, d.x.DType), d.cast(inner, d.x.DType), d.cast(last, d.x.DType)}, d.axis)
}

// parabola returns the slope of the parabola through each of count runs of three points, at one of the three.
func (d differences) parabola(start, count int64, point int) *expr.Node {
	left, right := d.steps(start, count), d.steps(start+1, count)
	before := d.use("divide", d.use("subtract", d.at(start+1, count), d.at(start, count)), left)
	after := d.use("divide", d.use("subtract", d.at(start+2, count), d.at(start+1, count)), right)
	curve := d.use("divide", d.use("subtract", after, before), operate(d.value, "+", []value{left, right}))
	switch point {
	case 0:
		return d.use("subtract", before, d.use("multiply", curve, left))
	case 1:
		return d.use("add", before, d.use("multiply", curve, left))
	}
	return d.use("add", after, d.use("multiply", curve, right))
}
