package ops

import (
	"math"
	"math/big"

	"outcore/chunk"
	"outcore/internal/expr"
)

// Elementwise functions that are made of others.

func init() {
	for names, factor := range map[string]float64{"deg2rad radians": math.Pi / 180, "rad2deg degrees": 180 / math.Pi} {
		define(names, "x", func(c *call) any {
			x := c.use("fabs", c.arg("x")) // for its type
			return c.cast(c.use("multiply", c.arg("x").as(working(x.DType)), factor), x.DType)
		})
	}
	define("angle", "z deg?", func(c *call) any {
		z := c.arg("z").tensor()
		angle := c.use("arctan2", c.use("imag", z), c.use("real", z))
		if z.DType == chunk.Bool {
			angle = c.use("arctan2", 0, z)
		}
		if c.arg("deg").flag() {
			return c.use("multiply", angle, 180/math.Pi)
		}
		return angle
	})
	define("nan_to_num", "x copy? nan? posinf? neginf?", func(c *call) any {
		x := c.arg("x").tensor()
		switch x.DType.Kind() {
		case chunk.Float:
			return finite(c, x)
		case chunk.Complex:
			parts := c.use("view", c.use("expand_dims", x, -1), partOf(x.DType))
			return c.use("squeeze", c.use("view", finite(c, parts), x.DType), -1)
		}
		return x
	})
	define("nextafter", "x1 x2", nextAfter)
}

// finite replaces the NaNs and infinities of real floats.
func finite(c *call, x *expr.Node) *expr.Node {
	instead := func(name string, otherwise float64) *expr.Node {
		if c.arg(name).isNone() {
			return c.of(otherwise).as(x.DType)
		}
		return c.arg(name).as(x.DType)
	}
	largest := floatFormats[x.DType].largest()
	y := c.use("where", c.use("isnan", x), instead("nan", 0), x)
	y = c.use("where", c.use("equal", x, math.Inf(1)), instead("posinf", largest), y)
	return c.use("where", c.use("equal", x, math.Inf(-1)), instead("neginf", -largest), y)
}

// nextAfter steps the bits of its first argument by one, which works for every width of float.
func nextAfter(c *call) any {
	d := c.use("copysign", c.arg("x1"), c.arg("x2")).DType
	from, to := c.arg("x1").as(d), c.arg("x2").as(d)
	word, _ := chunk.DTypeOf(chunk.Signed, d.Size())
	outward := c.use("equal", c.use("less", from, to), c.use("greater", from, 0))
	step := c.use("where", outward, c.of(big.NewInt(1)).as(word), c.of(big.NewInt(-1)).as(word))
	next := c.use("view", c.use("add", c.use("view", from, word), step), d)
	least := c.use("copysign", c.use("view", c.of(true).as(word), d), to)
	next = c.use("where", c.use("equal", from, to), to, c.use("where", c.use("equal", from, 0), least, next))
	return c.use("where", c.use("bitwise_or", c.use("isnan", from), c.use("isnan", to)), math.NaN(), next)
}
