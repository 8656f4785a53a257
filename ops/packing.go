package ops

import (
	"maps"
	"math"
	"slices"
	"strings"

	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/plan"
)

// A source's CF attributes, such as scale_factor, may say that its elements stand for other values. A program chooses
// between those and the elements themselves, and is warned if it has not.

func init() {
	define("packed", "x", func(c *call) any {
		x := packedSource(c)
		name := exec.PackedName(x.Op.(expr.Input).Name)
		layout, _, err := c.s.input(name)
		if c.arg("x").check(err); layout == nil { // its format does not decode it
			return x
		}
		return c.g.Add(expr.Input{Tensor: expr.Tensor{DType: layout.DType, Shape: layout.Shape}, Name: name, Packed: true}).WithAxes(x.Axes)
	})
	define("decode", "x", func(c *call) any {
		x := packedSource(c)
		name := x.Op.(expr.Input).Name
		if encoding := c.s.layouts[name].Encoding; encoding != nil && encoding.Decoded == 0 {
			return decodedInput(c, exec.DecodedName(name)).WithAxes(x.Axes)
		} else if encoding != nil {
			y := decode(c, x, encoding)
			c.s.decoded[y.Bare()] = exec.DecodedName(name)
			return y
		}
		return x
	})
}

// packedSource returns the argument, which is a source, with its elements as they are kept.
func packedSource(c *call) *expr.Node {
	x := c.arg("x").tensor()
	input, ok := x.Op.(expr.Input)
	if !ok {
		c.arg("x").fail("%s takes a source as it is bound, which has the attributes; write %s(x)[...], not %s(x[...])", c.name, c.name, c.name)
	}
	c.arg("x").notRaw()
	input.Packed = true
	return c.g.Named(x.Label, input).WithAxes(x.Axes)
}

// notRaw takes back the use of a source's name, where that reads none of its elements unawares.
func (v value) notRaw() {
	if input, ok := v.tensor().Op.(expr.Input); ok && !input.Packed {
		v.s.rawUses[input.Name]--
	}
}

// decodedInput returns the input that stands for a pattern whose files are each decoded as they are read.
func decodedInput(c *call, name string) *expr.Node {
	layout, _, err := c.s.input(name)
	if c.arg("x").check(err); layout == nil {
		c.arg("x").fail("its files are not all packed alike, and nothing is bound to %s", name)
		return nil
	}
	return c.g.Add(expr.Input{Tensor: expr.Tensor{DType: layout.DType, Shape: layout.Shape}, Name: name})
}

func decode(c *call, x *expr.Node, e *exec.Encoding) *expr.Node {
	stored := c.cast(x, e.Stored)
	y := c.cast(stored, e.Decoded)
	for _, missing := range e.Missing {
		y = c.use("where", c.use("equal", stored, c.g.Constant(e.Stored, nil, missing)), math.NaN(), y)
	}
	if e.Scale != nil {
		y = c.use("multiply", y, *e.Scale)
	}
	if e.Offset != nil {
		y = c.use("add", y, *e.Offset)
	}
	return c.cast(y, e.Decoded)
}

// warnOfPacking warns of each packed source that the targets use unawares. Without targets, as for a plan that is
// partial, it goes by how the program names its sources.
func (s *scope) warnOfPacking(planner *plan.Planner, targets []plan.Target) {
	var encoded []string
	for _, name := range slices.Sorted(maps.Keys(s.layouts)) {
		if s.layouts[name].Encoding != nil {
			encoded = append(encoded, name)
		}
	}
	if encoded == nil {
		return
	}
	used := s.rawUses
	if targets != nil {
		used = map[string]int{}
		roots := slices.Collect(maps.Keys(s.facts))
		for _, t := range targets {
			roots = append(roots, t.Node)
		}
		for _, n := range expr.Reachable(roots, nil) {
			if input, ok := n.Op.(expr.Input); ok && !input.Packed {
				used[input.Name]++
			}
		}
	}
	for _, name := range encoded {
		if used[name] > 0 {
			bound, _, _ := strings.Cut(name, ":") // the name of a key's input starts with the program's
			planner.Warn("%[1]s holds packed values (it has %[2]s); write decode(%[3]s) for the values that they stand for, or packed(%[3]s) to use them as they are",
				name, strings.Join(s.layouts[name].Encoding.Attributes, ", "), bound)
		}
	}
}
