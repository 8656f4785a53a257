package ops

import (
	"math"

	"outcore/internal/expr"
)

// The window functions of signal processing. Each is given its points as numbers from -1 to 1.

func init() {
	cosines := func(weights ...float64) func(c *call, x *expr.Node) *expr.Node {
		return func(c *call, x *expr.Node) *expr.Node {
			sum := c.use("array", weights[0])
			for k, weight := range weights[1:] {
				sum = c.use("add", sum, c.use("multiply", c.use("cos", c.use("multiply", x, float64(k+1)*math.Pi)), weight))
			}
			return sum
		}
	}
	defineWindow("hanning", "", cosines(0.5, 0.5))
	defineWindow("hamming", "", cosines(0.54, 0.46))
	defineWindow("blackman", "", cosines(0.42, 0.5, 0.08))
	defineWindow("bartlett", "", func(c *call, x *expr.Node) *expr.Node { return c.use("subtract", 1, c.use("abs", x)) })
	defineWindow("kaiser", "beta", func(c *call, x *expr.Node) *expr.Node {
		beta := c.arg("beta").float()
		return c.use("divide", c.use("i0", c.use("multiply", c.use("sqrt", c.use("subtract", 1, c.use("square", x))), beta)), c.use("i0", beta))
	})
}

func defineWindow(name, parameters string, shape func(c *call, x *expr.Node) *expr.Node) {
	define(name, "M "+parameters, func(c *call) any {
		count := max(c.arg("M").integer(), 0)
		if count <= 1 {
			return c.use("ones", count)
		}
		return shape(c, c.use("divide", c.use("arange", 1-count, count, 2), count-1))
	})
}
