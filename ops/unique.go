package ops

import (
	"math"
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
)

func init() {
	define("unique", "x|ar return_index? return_inverse? return_counts? axis? * equal_nan? sorted?", func(c *call) any {
		c.arg("sorted").flag() // the values are in order either way
		wanted := []string{"values"}
		for _, part := range [][2]string{{"return_index", "indices"}, {"return_inverse", "inverse_indices"}, {"return_counts", "counts"}} {
			if c.arg(part[0]).flag() {
				wanted = append(wanted, part[1])
			}
		}
		parts := unique(c, c.or("equal_nan", true).flag(), wanted)
		if len(parts) == 1 {
			return parts[0].data
		}
		return parts
	})
	define("unique_values", "x", func(c *call) any { return unique(c, false, []string{"values"})[0].data })
	for name, wanted := range map[string][]string{
		"unique_counts":  {"values", "counts"},
		"unique_inverse": {"values", "inverse_indices"},
		"unique_all":     {"values", "indices", "inverse_indices", "counts"},
	} {
		define(name, "x", func(c *call) any { return namedTuple{wanted, unique(c, false, wanted)} })
	}
}

// distinct makes the results of unique, by the names that the array API gives them.
type distinct map[string]func() *expr.Node

func unique(c *call, equalNaN bool, wanted []string) (parts tuple) {
	x := c.arg("x").tensor()
	c.arg("x").ordered(c.name, x.DType)
	var found distinct
	inverseShape := x.Shape
	if axis := c.arg("axis"); !axis.isNone() && x.Rank() != 1 {
		found, inverseShape = distinctAlong(c, x, axis.axis(x.Rank())), chunk.Shape{x.Shape[axis.axis(x.Rank())]}
	} else {
		if !axis.isNone() {
			axis.axis(1)
		}
		if found = distinctByCounting(c, x); found == nil {
			found = distinctBySorting(c, c.g.Flatten(x), equalNaN)
		}
	}
	for _, name := range wanted {
		part := found[name]()
		if name == "inverse_indices" {
			part = c.g.Reshape(part, inverseShape)
		}
		parts = append(parts, c.of(part))
	}
	return parts
}

// noneDistinct returns the results for no elements, or for no rows.
func noneDistinct(c *call, values *expr.Node) distinct {
	none := func() *expr.Node { return c.int64s() }
	return distinct{"values": func() *expr.Node { return values }, "indices": none, "inverse_indices": none, "counts": none}
}

// distinctByCounting counts each integer from the least to the greatest. It returns nil for other types, and where
// those integers are more than the elements, so that sorting is faster.
func distinctByCounting(c *call, x *expr.Node) distinct {
	count := x.Shape.Size()
	if count == 0 {
		return noneDistinct(c, c.g.Flatten(x))
	} else if rung(x.DType) > 1 || x.Rank() == 0 {
		return nil
	}
	least, greatest := limits(x.DType)
	if x.Size() > 2 {
		low, high := c.extremes(x)
		least, greatest = low.bigInt(), high.bigInt()
	}
	span := new(big.Int).Sub(greatest, least)
	if span.Cmp(big.NewInt(min(count, expr.MaxGroups))) >= 0 {
		return nil
	}
	labels, offset := x, int64(0)
	if nearZero := least.Sign() >= 0 && least.Cmp(big.NewInt(span.Int64()/8)) <= 0; !nearZero {
		offset = int64(lowBits(least))
		labels = c.use("subtract", c.cast(x, chunk.Int64), offset)
	}
	groups := expr.Groups{Size: int64(lowBits(greatest)) - offset + 1}
	counts := c.g.Named(c.name, expr.GroupCount{Size: groups.Size}, labels)
	if count <= math.MaxUint32 { // they are spilled
		counts = c.cast(counts, chunk.Uint32)
	}
	present := c.use("not_equal", counts, 0)
	return distinct{
		"values": func() *expr.Node { return c.cast(c.use("add", c.countedPositions(present), offset), x.DType) },
		"counts": func() *expr.Node { return c.cast(c.masked(counts, 0, present), chunk.Int64) },
		"indices": func() *expr.Node {
			positions := c.g.Reshape(c.use("arange", count), x.Shape)
			return c.masked(c.g.Named("first", expr.GroupReduce{Groups: groups, Fold: "min"}, positions, labels), 0, present)
		},
		"inverse_indices": func() *expr.Node {
			return take(c.of(c.cast(labels, chunk.Int64)), c.use("subtract", c.use("cumsum", present), 1), 0)
		},
	}
}

func distinctBySorting(c *call, x *expr.Node, equalNaN bool) distinct {
	sorted := c.use("sort", x)
	starts := c.runStarts(sorted, equalNaN)
	found := distinctRuns(c, starts, c.use("argsort", x))
	found["values"] = func() *expr.Node { return c.masked(sorted, 0, starts) }
	return found
}

// distinctRuns returns all results but the values, given a stable order, and where in that each run of equals starts.
func distinctRuns(c *call, starts, order *expr.Node) distinct {
	return distinct{
		"indices": func() *expr.Node { return c.masked(order, 0, starts) },
		"counts": func() *expr.Node {
			return c.use("diff", c.g.Concat([]*expr.Node{c.countedPositions(starts), c.int64s(starts.Shape[0])}, 0))
		},
		"inverse_indices": func() *expr.Node { return c.unsort(c.use("subtract", c.use("cumsum", starts), 1), order) },
	}
}

// distinctAlong finds the different rows of x, which are all that it has at each index of an axis.
func distinctAlong(c *call, x *expr.Node, axis int) distinct {
	count := x.Shape[axis]
	if count == 0 {
		return noneDistinct(c, x)
	}
	order, starts := orderRows(c, c.g.Reshape(c.g.MoveAxis(x, axis, 0), chunk.Shape{count, slices.Delete(slices.Clone(x.Shape), axis, axis+1).Size()}))
	found := distinctRuns(c, starts, order)
	found["values"] = func() *expr.Node { return c.g.Add(expr.Take{Axis: axis}, x, found["indices"]()) }
	return found
}

// orderRows returns the stable order of a matrix's rows, and where in that a row differs from the one before. It sorts
// by their first eight bytes, and reads the rest only of those that tie.
func orderRows(c *call, rows *expr.Node) (order, starts *expr.Node) {
	count := rows.Shape[0]
	if rows.Shape[1] == 0 {
		order = c.use("arange", count)
		return order, c.use("equal", order, 0)
	}
	word, columns := c.leadingWord(rows)
	order, starts = c.use("argsort", word), c.runStarts(c.use("sort", word), false)
	if columns == rows.Shape[1] && rung(rows.DType) < 2 { // among floats, a row with a NaN differs from its copy
		return order, starts
	}
	ends := c.g.Concat([]*expr.Node{c.g.Slice(starts, 0, 1, 1, count-1), c.use("ones", 1, chunk.Bool)}, 0)
	tied := c.use("invert", c.use("bitwise_and", starts, ends))
	members := c.masked(order, 0, tied)
	if members.Shape[0] == 0 {
		return order, starts
	}
	rowStarts := func(some *expr.Node) *expr.Node {
		length := some.Shape[0] - 1
		differs := c.use("any", c.use("not_equal", c.g.Slice(some, 0, 0, 1, length), c.g.Slice(some, 0, 1, 1, length)), 1)
		return c.g.Concat([]*expr.Node{c.use("ones", 1, chunk.Bool), differs}, 0)
	}
	ties := c.g.Add(expr.Take{}, rows, members)
	if allCopies := c.use("all", c.use("equal", rowStarts(ties), c.masked(starts, 0, tied))); c.of(allCopies).known().flag() {
		return order, starts
	}
	members = c.g.Add(expr.Take{}, members, c.use("argsort", c.rowKeys(ties)))
	places, tieStarts := c.countedPositions(tied), rowStarts(c.g.Add(expr.Take{}, rows, members))
	return c.g.Add(expr.Scatter{}, order, places, members), c.g.Add(expr.Scatter{}, starts, places, tieStarts)
}
