package ops

import (
	"math/big"

	"outcore/internal/expr"
)

func init() {
	define("pad", "x|array pad_width mode? * constant_values?", func(c *call) any {
		return pad(c, c.arg("x").tensor(), padMode(c))
	})
	define("mirror_pad", "x pad_width|paddings mode", mirrorPad)
}

func padMode(c *call) string {
	return c.or("mode", "constant").oneOf("constant", "edge", "reflect", "symmetric", "wrap")
}

// pairs spreads an argument to a value before and a value after each axis, as NumPy's pad does.
func (v value) pairs(rank int) [][2]value {
	shape, flat := v.nested()
	rows, columns := int64(1), int64(1)
	if len(shape) > 0 {
		columns = shape[len(shape)-1]
	}
	if len(shape) > 1 {
		rows = shape[0]
	}
	if (rank > 0 || len(flat) > 0) && (len(shape) > 2 || columns != 1 && columns != 2 || rows != 1 && rows != int64(rank)) {
		v.fail("%s has shape %v; for %d axes it must be one value, a (before, after) pair, or a pair for each axis", v.role, shape, rank)
	}
	pairs := make([][2]value, rank)
	for axis := range pairs {
		row := flat[int64(axis)%rows*columns:]
		pairs[axis] = [2]value{row[0], row[columns-1]}
	}
	return pairs
}

// padWidths returns the padding of each axis of x.
func padWidths(c *call, x *expr.Node, mode string) []expr.Pad {
	widths, paddings := c.arg("pad_width"), make([]expr.Pad, x.Rank())
	set := func(axis int, pair [2]value) {
		paddings[axis].Before, paddings[axis].After = pair[0].count(), pair[1].count()
	}
	if byAxis, ok := widths.data.(dict); ok {
		for i := 0; i < len(byAxis); i += 2 {
			set(byAxis[i].axis(x.Rank()), widths.of(byAxis[i+1].data).pairs(1)[0])
		}
	} else {
		for axis, pair := range widths.pairs(x.Rank()) {
			set(axis, pair)
		}
	}
	for axis := range paddings {
		paddings[axis].Axis, paddings[axis].Mode = axis, mode
	}
	return paddings
}

// pad extends one axis after another, so that a corner takes the constant of its last axis, as in NumPy.
func pad(c *call, x *expr.Node, mode string) *expr.Node {
	if _, given := c.arguments["constant_values"]; given && mode != "constant" {
		c.arg("constant_values").fail("constant_values applies only to the mode \"constant\", not %q", mode)
	}
	values := c.or("constant_values", false).pairs(x.Rank())
	for axis, p := range padWidths(c, x, mode) {
		length := big.NewInt(x.Shape[axis])
		length.Add(length, big.NewInt(p.Before)).Add(length, big.NewInt(p.After))
		if c.resized(x, axis, length) > 0 && x.Shape[axis] == 0 && mode != "constant" {
			c.fail("axis %d is empty, so the mode %q has nothing to extend it with", axis, mode)
		}
		if mode == "constant" {
			p.Values = [2][]byte{values[axis][0].exactElement(x.DType), values[axis][1].exactElement(x.DType)}
		}
		x = c.g.Pad(x, p)
	}
	return x
}

// mirrorPad is pad with TensorFlow's rule that a mirror image is no longer than the original.
func mirrorPad(c *call) any {
	x, mode := c.arg("x").tensor(), "symmetric"
	if name := c.arg("mode").oneOf("reflect", "symmetric", "REFLECT", "SYMMETRIC"); name == "reflect" || name == "REFLECT" {
		mode = "reflect"
	}
	for axis, p := range padWidths(c, x, mode) {
		most := x.Shape[axis]
		if mode == "reflect" {
			most = max(most-1, 0)
		}
		if width := max(p.Before, p.After); width > most {
			c.arg("pad_width").fail("mirror_pad in the mode %q can extend axis %d, of length %d, by at most %d, not %d; pad has no such limit",
				mode, axis, x.Shape[axis], most, width)
		}
	}
	return pad(c, x, mode)
}
