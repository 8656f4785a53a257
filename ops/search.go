package ops

import (
	"math"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	define("searchsorted", ".a|x1 v|x2 side? sorter?", func(c *call) any {
		table, right := c.arg("a").vector(), c.or("side", "left").oneOf("left", "right") == "right"
		if sorter := c.arg("sorter"); !sorter.isNone() {
			if order := sorter.vector(); order.Shape[0] != table.Shape[0] {
				sorter.fail("sorter has %d indices, and a has %d elements", order.Shape[0], table.Shape[0])
			}
			table = take(sorter, table, 0)
		}
		return c.search(table, c.arg("v").tensor(), right)
	})
	define("digitize", "x bins right?", digitize)
	define("isin", "element|x1 test_elements|x2 assume_unique? invert? * kind?", func(c *call) any {
		if c.arg("assume_unique").flag(); !c.arg("kind").isNone() { // neither changes the result
			c.arg("kind").oneOf("sort", "table")
		}
		found := isIn(c, c.arg("element").tensor(), c.g.Flatten(c.arg("test_elements").tensor()))
		if c.arg("invert").flag() {
			return c.use("invert", found)
		}
		return found
	})
	define("interp", "x xp fp left? right? period?", interp)
}

// vector returns a tensor of one axis.
func (v value) vector() *expr.Node {
	x := v.tensor()
	if x.Rank() != 1 {
		v.fail("%s must have one axis, and has the shape %v", v.role, x.Shape)
	}
	return x
}

// orderKey returns signed integers that sort as the elements of a real tensor do, and are equal where a sort takes
// those to be. They have the elements' size.
func (v value) orderKey(x *expr.Node) *expr.Node {
	signed, _ := chunk.DTypeOf(chunk.Signed, x.Size())
	switch x.DType.Kind() {
	case chunk.Float:
		return v.s.g.Add(expr.OrderKey{}, x)
	case chunk.Unsigned:
		least, _ := limits(signed)
		return v.use("bitwise_xor", v.cast(x, signed), least)
	}
	return v.cast(x, signed)
}

// searchKey returns int64 that are ordered as the elements of a tensor are in some type.
func (c *call) searchKey(x *expr.Node, d chunk.DType) *expr.Node {
	if c.ordered(c.name, d); d.Kind() == chunk.Float || d == chunk.Uint64 {
		x = c.orderKey(c.cast(x, d))
	}
	return c.cast(x, chunk.Int64)
}

// search returns how many elements of a sorted table are below each of x, or with right, not above it.
func (c *call) search(table, x *expr.Node, right bool) *expr.Node {
	d := promote(table.DType, x.DType)
	return c.g.Named(c.name, expr.SearchSorted{Right: right}, c.searchKey(table, d), c.searchKey(x, d))
}

// everNeighbours reports whether a comparison holds for any two neighbours in a real vector, with NaN as the greatest.
// Unless the program spells the vector out, that is a fact.
func (c *call) everNeighbours(comparison string, x *expr.Node) bool {
	length := x.Shape[0]
	if length < 2 {
		return false
	}
	if items, spelled := c.of(x).known().items(); spelled {
		for i := range items[1:] {
			a, b := items[i], items[i+1]
			if aIsNaN, bIsNaN := math.IsNaN(a.float()), math.IsNaN(b.float()); aIsNaN || bIsNaN {
				a, b = a.of(aIsNaN), b.of(bIsNaN)
			}
			if operate(c.value, comparison, []value{a, b}) == true {
				return true
			}
		}
		return false
	}
	key := c.orderKey(x)
	pairs := c.use(operators[comparison], c.g.Slice(key, 0, 0, 1, length-1), c.g.Slice(key, 0, 1, 1, length-1))
	return c.of(c.use("any", pairs)).known().flag()
}

func digitize(c *call) any {
	x, bins, right := c.arg("x").tensor(), c.arg("bins").vector(), c.arg("right").flag()
	if c.ordered(c.name, promote(x.DType, bins.DType)); !c.everNeighbours(">", bins) {
		return c.search(bins, x, !right)
	} else if c.everNeighbours("<", bins) {
		c.arg("bins").fail("bins must rise or fall all along")
	}
	return c.use("subtract", bins.Shape[0], c.search(c.use("flip", bins), x, !right))
}

// fewMembers is how many members are faster to compare with than to look up.
const fewMembers = 4

func isIn(c *call, x, members *expr.Node) *expr.Node {
	count, d := members.Shape[0], promote(x.DType, members.DType)
	if count <= fewMembers {
		found := c.use("zeros", x.Shape, chunk.Bool)
		for i := range count {
			found = c.use("bitwise_or", found, c.use("equal", x, c.g.Reshape(c.g.Slice(members, 0, i, 1, 1), nil)))
		}
		return found
	}
	op := expr.IsIn{Low: math.MinInt64, High: math.MaxInt64}
	if rung(x.DType) > 1 || rung(members.DType) > 1 {
		found := c.g.Add(op, c.searchKey(members, d), c.searchKey(x, d))
		return c.use("bitwise_and", found, c.use("equal", x, x)) // NaN is in no set
	}
	if !isInteger(d) && d != chunk.Bool { // one is uint64 and the other signed, so only what is not negative can match
		valid := c.use("greater_equal", members, 0)
		found := isIn(c, c.cast(x, chunk.Uint64), c.cast(c.masked(members, 0, valid), chunk.Uint64))
		return c.use("bitwise_and", found, c.use("greater_equal", x, 0))
	}
	table := c.cast(members, chunk.Int64)
	if members.Size() <= 2 {
		least, greatest := limits(members.DType)
		op.Low, op.High = least.Int64(), greatest.Int64()
	} else if items, spelled := c.of(members).known().items(); spelled && members.DType != chunk.Uint64 {
		op.Low, op.High = math.MaxInt64, math.MinInt64
		for _, item := range items {
			op.Low, op.High = min(op.Low, item.integer()), max(op.High, item.integer())
		}
	} else {
		least, greatest := c.extremes(table)
		op.Low, op.High = least.integer(), greatest.integer()
	}
	return c.g.Add(op, table, c.cast(x, chunk.Int64))
}

func interp(c *call) any {
	x, xp, fp := c.arg("x").tensor(), c.arg("xp").vector(), c.arg("fp").vector()
	if c.ordered(c.name, promote(x.DType, xp.DType)); xp.Shape[0] != fp.Shape[0] || xp.Shape[0] == 0 {
		c.arg("fp").fail("interp needs as many of xp as of fp, and at least one; it has %d and %d", xp.Shape[0], fp.Shape[0])
	}
	x, xp, fp = c.cast(x, chunk.Float64), c.cast(xp, chunk.Float64), c.cast(fp, promote(fp.DType, chunk.Float64))
	outside := [2]value{c.arg("left"), c.arg("right")}
	if given := c.arg("period"); !given.isNone() {
		period := math.Abs(given.float())
		if period == 0 {
			given.fail("period cannot be zero")
		}
		x, xp, outside = c.use("remainder", x, period), c.use("remainder", xp, period), [2]value{c.value, c.value}
		order := c.of(c.use("argsort", xp))
		wrapped := func(y *expr.Node, shift float64) *expr.Node {
			y = take(order, y, 0)
			before, after := c.use("subtract", c.g.Slice(y, 0, y.Shape[0]-1, 1, 1), shift), c.use("add", c.g.Slice(y, 0, 0, 1, 1), shift)
			return c.g.Concat([]*expr.Node{before, y, after}, 0)
		}
		xp, fp = wrapped(xp, period), wrapped(fp, 0)
	}
	var ends [2]*expr.Node
	for i, given := range outside {
		if ends[i] = c.g.Slice(fp, 0, int64(i)*(fp.Shape[0]-1), 1, 1); !given.isNone() {
			if given.tensor().Rank() > 0 || rung(given.tensor().DType) > rung(fp.DType) {
				given.mustBe("a number of fp's kind")
			}
			ends[i] = c.g.Flatten(given.as(fp.DType))
		}
	}
	values := c.g.Concat([]*expr.Node{fp, ends[0], ends[1]}, 0)
	if fp.DType == chunk.Float64 {
		return c.g.Add(expr.Interpolate{}, xp, values, x)
	}
	return c.complexOf(c.g.Add(expr.Interpolate{}, xp, c.use("real", values), x), c.g.Add(expr.Interpolate{}, xp, c.use("imag", values), x))
}
