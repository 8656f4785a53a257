package ops

import (
	"strings"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	for _, kind := range []struct {
		short, long string
		identity    bool
		op          func(axis int) expr.Op
	}{
		{"cumsum", "cumulative_sum", false, func(axis int) expr.Op { return expr.CumulativeSum{Axis: axis} }},
		{"cumprod", "cumulative_prod", true, func(axis int) expr.Op { return expr.CumulativeProduct{Axis: axis} }},
	} {
		run := func(c *call) any { return running(c, kind.op, kind.identity) }
		define(kind.short, ".x|a axis? dtype?", run)
		define("nan"+kind.short, "x|a axis? dtype?", run)
		define(kind.long, "x * axis? dtype? include_initial?", func(c *call) any {
			if c.arg("axis").isNone() && c.arg("x").tensor().Rank() > 1 {
				c.fail("%s needs an axis for a tensor that has several", c.name)
			}
			return run(c)
		})
	}
}

// running returns the running sum or product along an axis.
func running(c *call, op func(axis int) expr.Op, identity bool) *expr.Node {
	liftScalar(c)
	x, axis := alongAxis(c, nil)
	d := c.arg("dtype").dtype(summed(x.DType))
	if strings.HasPrefix(c.name, "nan") && rung(x.DType) >= 2 {
		x = c.use("where", c.use("isnan", x), identity, x)
	}
	if !c.arg("dtype").isNone() {
		x = c.cast(x, d)
	}
	c.check(x.Shape.Check(chunk.Complex128))
	y := c.cast(c.g.Add(op(axis), x), d)
	if !c.arg("include_initial").flag() {
		return y
	}
	start := c.of(identity).element(d)
	return c.g.Pad(y, expr.Pad{Axis: axis, Before: 1, Mode: "constant", Values: [2][]byte{start, start}})
}
