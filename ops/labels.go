package ops

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"outcore/internal/expr"
	"outcore/internal/lang"
)

// The names of a tensor's dimensions follow from the operations that it is made of, in package expr. Here are the names
// that a program gives in the place of axes, and the functions whose operations do not show which axes they keep.

func init() {
	properties["dims"] = func(x value) any {
		names := make(tuple, x.tensor().Rank())
		for axis, a := range x.tensor().EveryAxis() {
			if names[axis] = x.of(nil); a.Name != "" {
				names[axis] = x.of(a.Name)
			}
		}
		return names
	}
}

// axisParameters take an axis, or several.
var axisParameters = []string{"axis", "axes", "axis1", "axis2", "source", "destination"}

// numberAxes puts the number of its axis in the place of each dimension's name among a call's arguments.
func (c *call) numberAxes(f *function) {
	for _, name := range axisParameters {
		argument := c.arguments[name]
		if !argument.hasText() {
			continue
		}
		operands := c.operands(f)
		if pair, _ := argument.items(); strings.HasSuffix(c.name, "tensordot") && len(pair) == 2 && len(operands) == 2 {
			c.arguments[name] = argument.of(tuple{pair[0].numbered(operands[:1], false), pair[1].numbered(operands[1:], false)})
		} else { // vecdot broadcasts its operands, so only an axis that counts from the end is the same in both
			c.arguments[name] = argument.numbered(operands, strings.HasSuffix(c.name, "vecdot"))
		}
	}
}

// operands returns the tensors among a call's arguments, in the order of its parameters.
func (c *call) operands(f *function) (operands []*expr.Node) {
	for _, p := range f.parameters {
		argument := c.arguments[p.names[0]]
		items, _ := argument.items()
		for _, item := range append([]value{argument}, items...) {
			if x, ok := item.data.(*expr.Node); ok {
				operands = append(operands, x)
			}
		}
	}
	return operands
}

// hasText reports whether the value is a string, or a sequence with one in it or in its own sequences.
func (v value) hasText() bool {
	isText := func(v value) bool {
		_, is := v.data.(string)
		return is
	}
	items, _ := v.items()
	return isText(v) || slices.ContainsFunc(items, func(item value) bool {
		inner, _ := item.items()
		return isText(item) || slices.ContainsFunc(inner, isText)
	})
}

// numbered returns an axis or several, with each name replaced by its number in the first operand that has it.
func (v value) numbered(operands []*expr.Node, fromEnd bool) value {
	if items, ok := v.items(); ok {
		numbers := slices.DeleteFunc(slices.Clone(items), value.isOtherKeysDimension)
		if len(numbers) == 0 {
			numbers = slices.Clone(items)
		}
		for i, item := range numbers {
			if _, nested := item.items(); !nested {
				numbers[i] = item.numbered(operands, fromEnd)
			}
		}
		return v.of(tuple(numbers))
	}
	name, ok := v.data.(string)
	if !ok {
		return v
	}
	var known []string
	for _, x := range operands {
		names := x.Dimensions()
		axis := slices.Index(names, name)
		if axis < 0 || name == "" {
			known = append(known, names...)
			continue
		} else if slices.Contains(names[axis+1:], name) {
			v.fail("two axes are named %q; give the number of the one that is meant", name)
		} else if fromEnd {
			axis -= x.Rank()
		}
		return v.of(big.NewInt(int64(axis)))
	}
	err := unknownDimension(name, slices.DeleteFunc(known, func(name string) bool { return name == "" }))
	if v.isOtherKeysDimension() {
		err = otherKeysDimension{err, name}
	}
	v.check(err)
	return v
}

func unknownDimension(name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("there is no dimension %.60q: the axes of this tensor have no names, so give an integer", name)
	}
	return fmt.Errorf("there is no dimension %.60q, only %.60q%s", name, known[:min(len(known), 32)], lang.Suggest(name, known))
}

// keepsAxes reports whether each element of a function's result stands for its first argument's at the same place.
func keepsAxes(function string) bool {
	return strings.HasPrefix(function, "ndimage.") || strings.HasSuffix(function, "_like") && function != "slice_like" || function == "gradient"
}

// likeFirst gives a result, or each of several, the axes of the function's first operand, if it has its shape.
func (c *call) likeFirst(f *function, result any) any {
	operands := c.operands(f)
	if len(operands) == 0 {
		return result
	}
	switch y := result.(type) {
	case *expr.Node:
		if slices.Equal(y.Shape, operands[0].Shape) {
			return y.WithAxes(operands[0].Axes)
		}
	case tuple:
		items := slices.Clone(y)
		for i, item := range y {
			items[i] = item.of(c.likeFirst(f, item.data))
		}
		return items
	}
	return result
}

// reducedAxes returns the axes that a reduction leaves.
func (r reduction) reducedAxes() (axes []expr.Axis) {
	for axis, a := range r.x.EveryAxis() {
		if !slices.Contains(r.axes, axis) {
			axes = append(axes, a)
		} else if r.arg("keepdims").flag() {
			axes = append(axes, a.Unplaced())
		}
	}
	return axes
}

// bare returns some tensors as the planner knows them.
func bare(nodes []*expr.Node) []*expr.Node {
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		nodes[i] = n.Bare()
	}
	return nodes
}
