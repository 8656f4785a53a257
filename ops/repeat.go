package ops

import (
	"math/big"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

func init() { define("repeat", ".x|a repeats axis?", repeat) }

// alongAxis returns the arguments x and axis. An axis of None flattens x.
func alongAxis(c *call, otherwise any) (*expr.Node, int) {
	x, axis := c.arg("x").tensor(), c.or("axis", otherwise)
	if axis.isNone() {
		return c.g.Flatten(x), 0
	}
	return x, axis.axis(x.Rank())
}

// liftScalar makes the argument x a vector if it has no axes, for the functions in which NumPy does.
func liftScalar(c *call) {
	if x := c.arg("x").tensor(); x.Rank() == 0 {
		c.arguments["x"] = c.arg("x").of(c.g.Flatten(x))
	}
}

func repeat(c *call) any {
	liftScalar(c)
	x, axis := alongAxis(c, nil)
	repeats := c.arg("repeats").known()
	given := int64(len(repeats.each()))
	computed, isTensor := repeats.data.(*expr.Node)
	if isTensor {
		if given = computed.Shape.Size(); computed.Rank() > 1 || rung(computed.DType) > 1 {
			repeats.mustBe("integers along one axis")
		}
	}
	if given != 1 && given != x.Shape[axis] {
		repeats.fail("repeats has %d counts, and axis %d has %d elements", given, axis, x.Shape[axis])
	}
	counts := computed
	if !isTensor {
		var listed []int64
		for _, item := range repeats.each() {
			listed = append(listed, item.count())
		}
		counts = c.g.Literal(chunk.Int64, chunk.Shape{given}, strided.BytesOf(listed))
	}
	counts = c.g.Flatten(counts)
	total := repeats.total(counts)
	if given == 1 {
		if c.resized(x, axis, new(big.Int).Mul(big.NewInt(total), big.NewInt(x.Shape[axis]))); total == 1 {
			return x
		}
		return c.g.Add(expr.Repeat{Axis: axis, Times: total}, x)
	}
	return c.g.Named("repeat", expr.Expand{Axis: axis, Total: total}, x, counts)
}

// total returns the sum of some counts along one axis. Unless the program spells them out, that is a fact.
func (v value) total(counts *expr.Node) (total int64) {
	if literal, ok := counts.Op.(expr.Literal); ok {
		total = view.SumCounts(convert.From[int64](chunk.Int64, counts.DType, literal.Elements))
	} else if counts.Shape[0] > 0 {
		total = v.s.fact(v.s.g.Add(expr.Count{}, counts))
	}
	switch total {
	case expr.NegativeCount:
		v.fail("repeats may not be negative")
	case expr.CountOverflow:
		v.fail("the sum of repeats overflows int64")
	}
	return total
}
