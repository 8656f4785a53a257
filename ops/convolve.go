package ops

import (
	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	define("convolve", "a v mode?", func(c *call) any {
		a, v := c.arg("a").signal(), c.arg("v").signal()
		if v.Shape[0] > a.Shape[0] {
			a, v = v, a
		}
		return slide(c, a, c.use("flip", v), c.or("mode", "full"), false)
	})
	define("correlate", "a v mode?", func(c *call) any {
		a, v, mode := c.arg("a").signal(), c.arg("v").signal(), c.or("mode", "valid")
		if v.DType.Kind() == chunk.Complex {
			v = c.use("conj", v)
		}
		if v.Shape[0] > a.Shape[0] {
			return slide(c, c.use("flip", v), c.use("flip", a), mode, true)
		}
		return slide(c, a, v, mode, false)
	})
}

// signal returns a tensor of one axis that is not empty. A number is one of length 1.
func (v value) signal() *expr.Node {
	x := v.tensor()
	if x.Rank() > 1 || x.Shape.Size() == 0 {
		v.fail("%s must have one axis and not be empty, and has shape %v; ndimage.convolve takes more axes", v.role, x.Shape)
	}
	return v.s.g.Flatten(x)
}

// slide correlates a signal with weights that are no longer. If the arguments have been swapped, the mode same leaves
// out one element more at the other end.
func slide(c *call, signal, weights *expr.Node, mode value, swapped bool) *expr.Node {
	d, length, taps := promote(signal.DType, weights.DType), signal.Shape[0], weights.Shape[0]
	centre := taps / 2
	switch mode.oneOf("full", "same", "valid") {
	case "full":
		centre, length = taps-1, length+taps-1
	case "valid":
		centre, length = 0, length-taps+1
	default:
		if swapped {
			centre = (taps - 1) / 2
		}
	}
	work := chunk.Float64
	if isInteger(d) || d == chunk.Bool {
		work = chunk.Int64
	}
	dot := func(signal, weights *expr.Node, d chunk.DType) *expr.Node {
		zero := make([]byte, signal.Size())
		signal = c.g.Pad(signal, expr.Pad{After: max(length-signal.Shape[0], 0), Mode: "constant", Values: [2][]byte{zero, zero}})
		op := expr.Filter{DType: d, Steps: []expr.FilterStep{{Kind: expr.FilterDot, Centre: []int64{centre}, Mode: "constant"}}}
		return c.g.Slice(c.g.Named(c.name, op, signal, c.cast(weights, work)), 0, 0, 1, length)
	}
	if d.Kind() != chunk.Complex {
		return dot(signal, weights, d)
	}
	byReal := func(weights *expr.Node) *expr.Node {
		re := dot(c.use("real", signal), weights, work)
		if signal.DType.Kind() != chunk.Complex {
			return re
		}
		return c.joinParts(re, dot(c.use("imag", signal), weights, work), chunk.Complex128)
	}
	if weights.DType.Kind() != chunk.Complex {
		return c.cast(byReal(weights), d)
	}
	return c.cast(c.joinParts(byReal(c.use("real", weights)), byReal(c.use("imag", weights)), chunk.Complex128), d)
}
