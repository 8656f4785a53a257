package ops

import (
	"maps"
	"slices"

	"outcore/internal/expr"
)

func init() {
	define("pad", "x|array pad_width mode? * constant_values? end_values? stat_length? reflect_type?", padInAnyMode)
	define("mirror_pad", "x pad_width|paddings mode", mirrorPad)
}

// padArguments has the argument that each mode of pad takes.
var padArguments = map[string]string{
	"constant": "constant_values", "edge": "", "reflect": "reflect_type", "symmetric": "reflect_type", "wrap": "", "empty": "",
	"linear_ramp": "end_values", "maximum": "stat_length", "minimum": "stat_length", "mean": "stat_length", "median": "stat_length",
}

func padInAnyMode(c *call) any {
	x, mode := c.arg("x").tensor(), c.or("mode", "constant").oneOf(slices.Sorted(maps.Keys(padArguments))...)
	for _, name := range []string{"constant_values", "end_values", "stat_length", "reflect_type"} {
		if _, given := c.arguments[name]; given && name != padArguments[mode] {
			c.arg(name).fail("%s does not apply to the mode %q", name, mode)
		}
	}
	switch {
	case mode == "empty":
		return pad(c, x, "constant")
	case mode == "linear_ramp" || statisticModes[mode] != "" || c.or("reflect_type", "even").oneOf("even", "odd") == "odd":
		return padComputed(c, x, mode)
	}
	return pad(c, x, mode)
}

// padMode returns a mode that only copies elements.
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
			set(byAxis[i].numbered([]*expr.Node{x}, false).axis(x.Rank()), widths.of(byAxis[i+1].data).pairs(1)[0])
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
	values := c.or("constant_values", false).pairs(x.Rank())
	for axis, p := range padWidths(c, x, mode) {
		checkPadding(c, x, p)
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
