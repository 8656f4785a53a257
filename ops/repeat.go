package ops

import (
	"math/big"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/view"
)

func init() { define("repeat", ".x|a repeats axis?", repeat) }

// alongAxis returns the arguments x and axis. An axis of None flattens x.
func alongAxis(c *call, otherwise any) (*exec.Node, int) {
	x, axis := c.arg("x").tensor(), c.or("axis", otherwise)
	if axis.isNone() {
		return view.Flatten(c.b, x), 0
	}
	return x, axis.axis(x.Rank())
}

// liftScalar makes the argument x a vector if it has no axes, for the functions in which NumPy does.
func liftScalar(c *call) {
	if x := c.arg("x").tensor(); x.Rank() == 0 {
		c.arguments["x"] = c.arg("x").of(view.Flatten(c.b, x))
	}
}

func repeat(c *call) any {
	liftScalar(c)
	x, axis := alongAxis(c, nil)
	repeats := c.arg("repeats").known()
	given := int64(len(repeats.each()))
	computed, isTensor := repeats.data.(*exec.Node)
	if isTensor {
		if given = computed.Shape.Size(); computed.Rank() > 1 || rung(computed.DType) > 1 {
			repeats.mustBe("integers along one axis")
		}
	}
	if given != 1 && given != x.Shape[axis] {
		repeats.fail("repeats has %d counts, and axis %d has %d elements", given, axis, x.Shape[axis])
	}
	var counts view.Counts
	var err error
	if isTensor {
		counts, err = view.ComputedCounts(c.b, view.Reshape(c.b, computed, chunk.Shape{given}))
	} else {
		var listed []int64
		for _, item := range repeats.each() {
			listed = append(listed, item.count())
		}
		counts, err = view.ListedCounts(c.b, listed)
	}
	repeats.check(err)
	if total := big.NewInt(counts.Total); given == 1 {
		c.resized(x, axis, total.Mul(total, big.NewInt(x.Shape[axis])))
		return view.Repeat(c.b, x, axis, counts.Total)
	}
	c.resized(x, axis, big.NewInt(counts.Total))
	return view.Expand(c.b, "repeat", x, axis, counts)
}
