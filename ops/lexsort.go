package ops

import (
	"math/big"
	"math/bits"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

func init() { define("lexsort", "keys axis?", lexSort) }

// mostPasses is the most words of keys that lexsort sorts by, one after another.
const mostPasses = 16

func lexSort(c *call) any {
	given := c.arg("keys")
	var keys []*expr.Node
	if items, listed := given.items(); listed {
		for _, item := range items {
			keys = append(keys, item.tensor())
		}
	} else if stacked := given.tensor(); stacked.Rank() == 2 && stacked.Shape[0] > mostPasses {
		c.ordered(c.name, stacked.DType)
		c.or("axis", big.NewInt(-1)).axis(1)
		return c.use("argsort", c.rowKeys(c.g.MoveAxis(c.use("flip", stacked, 0), 0, 1)))
	} else if stacked.Rank() > 0 && stacked.Shape[0] <= maxParts {
		for i := range stacked.Shape[0] {
			keys = append(keys, c.g.Reshape(c.g.Slice(stacked, 0, i, 1, 1), stacked.Shape[1:]))
		}
	}
	if len(keys) == 0 {
		given.mustBe("a sequence of 1 to 4096 tensors")
	}
	for _, key := range keys {
		if given.ordered(c.name, key.DType); !slices.Equal(key.Shape, keys[0].Shape) {
			given.fail("the keys must have one shape, and have %v and %v", keys[0].Shape, key.Shape)
		}
	}
	if keys[0].Rank() == 0 {
		return c.use("array", 0)
	}

	// Each pass is a stable sort by a word of keys that count for more than those before.
	axis, words := c.or("axis", big.NewInt(-1)).axis(keys[0].Rank()), c.packKeys(keys)
	along := func(x, order *expr.Node) *expr.Node {
		if x.Rank() == 1 {
			return c.g.Add(expr.Take{}, x, order)
		}
		return c.use("take_along_axis", x, order, axis)
	}
	order := c.use("argsort", words[0], axis)
	for _, word := range words[1:] {
		order = along(order, c.use("argsort", along(word, order), axis))
	}
	return order
}

// packKeys puts as many real keys as fit into each of some integer words. Of keys and of words, a later one counts for more.
func (v value) packKeys(keys []*expr.Node) (words []*expr.Node) {
	for len(keys) > 0 {
		count, size := 0, int64(0)
		for ; count < len(keys) && size+keys[count].Size() <= 8; count++ {
			size += keys[count].Size()
		}
		d, word := chunk.Int64, v.orderKey(keys[count-1])
		if size <= 4 {
			d = chunk.Int32
		}
		for _, key := range slices.Backward(keys[:count-1]) {
			width := 8 * key.Size()
			fromZero := v.use("add", v.cast(v.orderKey(key), d), int64(1)<<(width-1))
			word = v.use("bitwise_or", v.use("left_shift", v.cast(word, d), width), fromZero)
		}
		words, keys = append(words, word), keys[count:]
	}
	return words
}

// leadingWord returns a key of as many of a matrix's first columns as fit one, and their number.
func (v value) leadingWord(rows *expr.Node) (word *expr.Node, columns int64) {
	var keys []*expr.Node
	columns = min(8/rows.Size(), rows.Shape[1])
	for column := columns - 1; column >= 0; column-- {
		keys = append(keys, v.s.g.Flatten(v.s.g.Slice(rows, 1, column, 1, 1)))
	}
	return v.packKeys(keys)[0], columns
}

// rowKeys returns an integer for each row of a real matrix, in the order of the rows by their first column, then their
// second, and so on. Each step puts neighbouring columns into one word, and replaces the words by their ranks, which
// are narrower. So however wide the rows are, all steps together cost a few sorts of the matrix.
func (v value) rowKeys(rows *expr.Node) *expr.Node {
	g, count := v.s.g, rows.Shape[0]
	if rows.Shape.Size() == 0 {
		return v.use("zeros", count, chunk.Int64)
	}
	rankBits := max(int64(bits.Len64(uint64(count-1))), 1)
	if rankBits > 32 && rows.Shape[1]*rows.Size() > 8 {
		v.fail("%d rows are above the limit of 2**32 for rows that their first eight bytes do not tell apart", count)
	}
	fields, width := v.use("bitwise_xor", v.cast(v.orderKey(rows), chunk.Int64), int64(-1)<<(8*rows.Size()-1)), 8*rows.Size()
	if width < 64 {
		fields = v.use("bitwise_and", fields, int64(1)<<width-1)
	}
	for fields = v.cast(fields, chunk.Uint64); ; fields, width = v.ranksInColumns(fields), rankBits {
		together := min(64/width, fields.Shape[1])
		columns := strided.CeilDiv(fields.Shape[1], together)
		if together > 1 {
			zero := make([]byte, 8)
			fields = g.Pad(fields, expr.Pad{Axis: 1, After: columns*together - fields.Shape[1], Mode: "constant", Values: [2][]byte{zero, zero}})
			shifts := v.cast(v.use("arange", (together-1)*width, -1, -width), chunk.Uint64)
			fields = v.use("sum", v.use("left_shift", g.Reshape(fields, chunk.Shape{count, columns, together}), shifts), 2)
		}
		if columns == 1 {
			return g.Flatten(fields)
		}
	}
}

// ranksInColumns returns, as uint64, how many different values lie below each element in its column.
func (v value) ranksInColumns(x *expr.Node) *expr.Node {
	lanes := v.s.g.MoveAxis(x, 0, 1)
	ranks := v.use("subtract", v.use("cumsum", v.runStarts(v.use("sort", lanes), false), 1), 1)
	return v.cast(v.s.g.MoveAxis(v.unsort(ranks, v.use("argsort", lanes)), 1, 0), chunk.Uint64)
}

// runStarts returns where an element differs from the one before it along the last axis, which is not empty.
func (v value) runStarts(sorted *expr.Node, equalNaN bool) *expr.Node {
	g, last := v.s.g, sorted.Rank()-1
	before, after := g.Slice(sorted, last, 0, 1, sorted.Shape[last]-1), g.Slice(sorted, last, 1, 1, sorted.Shape[last]-1)
	differs := v.use("not_equal", before, after)
	if equalNaN && rung(sorted.DType) == 2 { // only NaNs follow a NaN
		differs = v.use("bitwise_and", differs, v.use("equal", before, before))
	}
	return g.Concat([]*expr.Node{v.use("ones", sorted.Shape.With(last, 1), chunk.Bool), differs}, last)
}

// unsort undoes an order along the last axis: element i of values goes to the place order[i]. The values are int64,
// from 0 up to the length of that axis.
func (v value) unsort(values, order *expr.Node) *expr.Node {
	if last := order.Rank() - 1; last == 0 {
		return v.s.g.Add(expr.Scatter{}, v.use("zeros_like", values), order, values)
	} else if order.Shape[last] > 1<<31 {
		return v.use("take_along_axis", values, v.use("argsort", order), last)
	}
	return v.use("bitwise_and", v.use("sort", v.use("bitwise_or", v.use("left_shift", order, 32), values)), 1<<32-1)
}
