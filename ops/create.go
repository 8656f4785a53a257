package ops

import (
	"math"
	"math/big"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	define("zeros empty", "shape dtype?", func(c *call) any { return full(c, c.of(false), chunk.Float64) })
	define("ones", "shape dtype?", func(c *call) any { return full(c, c.of(true), chunk.Float64) })
	define("full", "shape fill_value dtype?", func(c *call) any {
		return full(c, c.arg("fill_value"), c.arg("fill_value").tensor().DType)
	})
	define("array asarray", "x|object|a dtype?", func(c *call) any {
		if x := c.arg("x"); x.holdsTensor(chunk.MaxRank) || c.arg("dtype").isNone() {
			return c.cast(x.tensor(), c.arg("dtype").dtype(x.tensor().DType))
		}
		return c.arg("x").spell(c.arg("dtype").dtype(0))
	})
	for name, fill := range map[string]bool{"zeros_like empty_like": false, "ones_like": true} {
		define(name, "x|a dtype? * shape?", func(c *call) any { return fullLike(c, c.of(fill)) })
	}
	define("full_like", "x|a fill_value dtype? * shape?", func(c *call) any { return fullLike(c, c.arg("fill_value")) })
	define("arange", "start? stop? step? dtype?", arange)
}

func full(c *call, fill value, otherwise chunk.DType) *expr.Node {
	d := c.arg("dtype").dtype(otherwise)
	if _, several := fill.items(); several || fill.isTensor() {
		return c.use("broadcast_to", c.cast(fill.tensor(), d), c.arg("shape"))
	}
	return c.g.Constant(d, c.arg("shape").shape(d), fill.element(d))
}

func fullLike(c *call, fill value) *expr.Node {
	x := c.arg("x").tensor()
	if c.arg("shape").isNone() {
		c.arguments["shape"] = c.of(c.ofShape(x.Shape))
	}
	return full(c, fill, x.DType)
}

func arange(c *call) any {
	start, stop, step := c.arg("start"), c.arg("stop"), c.arg("step")
	if stop.isNone() {
		start, stop = stop, start
	}
	if stop.isNone() {
		c.fail("arange needs a stop")
	}
	if start.isNone() {
		start.data = new(big.Int)
	}
	if step.isNone() {
		step.data = big.NewInt(1)
	}
	if step.float() == 0 {
		step.raise(calls.ZeroDivisionError, "arange's step cannot be zero")
	}
	natural := promote(promote(chunk.Int64, start.naturalType()), promote(stop.naturalType(), step.naturalType()))
	// The count is the ceiling of (stop - start) / step, and exact for integers.
	distance := c.of(operate(c.value, "-", []value{start, stop}))
	var count *big.Int
	if _, exact := distance.data.(*big.Int); exact && rung(step.naturalType()) < 2 {
		count = operate(c.value, "//", []value{distance, step}).(*big.Int)
	} else {
		count = c.of(math.Floor(distance.float() / step.float())).truncated(chunk.Int64)
	}
	if count.Neg(count).Sign() < 0 {
		count.SetInt64(0)
	}
	d := c.arg("dtype").dtype(natural)
	if d == chunk.Bool {
		c.arg("dtype").raise(calls.TypeError, "arange does not support bool")
	}
	length, second := c.of(count).shape(d)[0], step.of(operate(c.value, "+", []value{start, step}))
	if !isInteger(d) {
		return c.g.Named("arange", expr.FloatRange{DType: d, Count: length, First: expr.Float(start.float()), Second: expr.Float(second.float())})
	}
	for _, v := range []value{start, second}[:min(length, 2)] {
		v.element(d)
	}
	first := lowBits(start.truncated(d))
	return c.g.Named("arange", expr.IntegerRange{DType: d, Count: length, First: int64(first), Step: int64(lowBits(second.truncated(d)) - first)})
}
