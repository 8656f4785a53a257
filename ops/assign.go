package ops

import (
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/lang/calls"
)

// Tensors do not change. An assignment to a part of one binds its name to a new tensor, and no other name.

// assign binds the names in a target to a value or its parts.
func (s *scope) assign(target *lang.Expr, v value) {
	place := value{s: s, at: target.At}
	switch target.Kind {
	case lang.Name:
		s.variables[target.Text] = v
	case lang.Index:
		name := target.Items[0]
		s.assign(name, place.whenKnown([]value{s.eval(name), s.eval(target.Items[1]), v}, func(known []value) any {
			if !known[0].isTensor() {
				place.fail("only a tensor's elements can be assigned to, and %s is %s", name.Text, known[0].describe())
			}
			return assignElements(known[1], known[0].tensor(), known[2])
		}))
	default:
		for i, name := range target.Items {
			s.assign(name, place.whenKnown([]value{v}, func(known []value) any {
				items, ok := known[0].items()
				if !ok || len(items) != len(target.Items) {
					place.fail("cannot unpack %s into %d names", known[0].describe(), len(target.Items))
				}
				return items[i].data
			}))
		}
	}
}

// operateInPlace evaluates the right side of "a += b". A tensor keeps its shape and type.
func operateInPlace(v value, op string, operands []value) any {
	result := operate(v, strings.TrimSuffix(op, "="), operands)
	if !operands[0].isTensor() {
		return result
	}
	x, y := operands[0].tensor(), v.of(result).tensor()
	if !slices.Equal(x.Shape, y.Shape) {
		v.fail("%s would change the shape %v to %v", op, x.Shape, y.Shape)
	} else if !isSameKind(x.DType, y.DType) {
		v.raise(calls.TypeError, "%s would cast %v to %v; write x = x %s y, or use astype", op, y.DType, x.DType, strings.TrimSuffix(op, "="))
	}
	return v.cast(y, x.DType)
}

// isSameKind reports whether NumPy allows a cast under its rule same_kind.
func isSameKind(to, from chunk.DType) bool {
	return rung(to) >= rung(from) && (from.Kind() != chunk.Signed || to.Kind() != chunk.Unsigned)
}

// assignElements returns x after x[key] = v.
func assignElements(key value, x *expr.Node, v value) *expr.Node {
	s := newSelection(key, x)
	origin, dims := basicView(x, s.basic)
	y, values := key.view("slice", x, origin, dims), assigned(v, x.DType)
	switch {
	case s.arrays == nil:
		y = spread(v, values, y.Shape)
	case s.onlyMask() != nil:
		y = s.assignMasked(v.of(values), y)
	default:
		y = s.assignIndexed(v.of(values), y)
	}
	return overlay(key.s.g, x, origin, dims, y).WithAxes(x.Axes)
}

// assigned returns the right side of an assignment as a tensor of a type.
func assigned(v value, d chunk.DType) *expr.Node {
	if v.holdsTensor(chunk.MaxRank) || v.isWeak() {
		return v.as(d)
	}
	return v.spell(d)
}

// spread broadcasts the right side of an assignment, which may have leading axes of length 1 to spare.
func spread(v value, values *expr.Node, shape chunk.Shape) *expr.Node {
	have := values.Shape
	for len(have) > len(shape) && have[0] == 1 {
		have = have[1:]
	}
	if both, ok := expr.Broadcast(have, shape); !ok || !slices.Equal(both, shape) {
		v.fail("values of shape %v cannot be assigned to a selection of shape %v", values.Shape, shape)
	}
	return v.use("broadcast_to", v.s.g.Reshape(values, have), shape)
}

// rows returns values for a selection of z whose arrays have some shape, with the arrays' axes as one, in their place.
func (s selection) rows(v value, z *expr.Node, arrays chunk.Shape) *expr.Node {
	before, after := z.Shape[:s.axis], z.Shape[s.axis+1:]
	if !s.first {
		return s.s.g.Reshape(spread(v, v.tensor(), slices.Concat(before, arrays, after)), z.Shape.With(s.axis, arrays.Size()))
	}
	values := spread(v, v.tensor(), slices.Concat(arrays, before, after))
	return s.s.g.MoveAxis(s.s.g.Reshape(values, slices.Concat(chunk.Shape{arrays.Size()}, before, after)), 0, s.axis)
}

func (s selection) assignIndexed(v value, y *expr.Node) *expr.Node {
	z, positions := s.merged(y), s.positions(y)
	rows := s.rows(v, z, positions.Shape)
	if rows.Shape.Size() == 0 {
		return y
	}
	indices := s.s.g.Add(expr.Bound{Length: z.Shape[s.axis]}, s.s.g.Flatten(positions))
	return s.unmerged(s.s.g.Add(expr.Scatter{Axis: s.axis}, z, indices, rows), y)
}

// assignMasked chooses between old and new elements by the mask. It counts the mask only if each of its places is given
// a value of its own.
func (s selection) assignMasked(v value, y *expr.Node) *expr.Node {
	g, z, mask := s.s.g, s.merged(y), s.onlyMask()
	fromEnd := z.Rank() - s.axis // where the values have the axis that the mask selects along
	if s.first {
		fromEnd = z.Rank()
	}
	var rows *expr.Node
	if shape := v.tensor().Shape; len(shape) < fromEnd || shape[len(shape)-fromEnd] == 1 {
		rows = s.rows(v, z, chunk.Shape{1})
	} else if rows = s.rows(v, z, chunk.Shape{s.total(mask)}); rows.Shape.Size() == 0 {
		return y
	} else {
		ranks := s.use("maximum", s.use("subtract", g.Add(expr.CumulativeSum{}, mask), 1), 0)
		rows = g.Add(expr.Take{Axis: s.axis}, rows, ranks)
	}
	covered := s.arrays[0].tensor().Shape
	lengths := covered
	if rows.Shape[s.axis] != mask.Shape[0] {
		lengths = strided.Ones(len(covered))
	}
	rows = g.Reshape(rows, slices.Concat(z.Shape[:s.axis], lengths, z.Shape[s.axis+1:]))
	return s.use("where", g.Reshape(mask, slices.Concat(covered, strided.Ones(z.Rank()-s.axis-1))), rows, y)
}

// overlay returns x with the elements of a view of it, by integers and slices, replaced.
func overlay(g *expr.Graph, x *expr.Node, origin []int64, dims []expr.Dim, values *expr.Node) *expr.Node {
	if values.Shape.Size() == 0 {
		return x
	}
	op := expr.Overlay{Origin: slices.Clone(origin), Steps: strided.Ones(x.Rank())}
	corner, forward := make([]int64, values.Rank()), slices.Repeat([]expr.Dim{{Len: 1}}, x.Rank())
	for axis, d := range dims {
		if d.Len == 1 {
			continue
		}
		op.Steps[d.From], forward[d.From] = max(d.Step, -d.Step), expr.Dim{Len: d.Len, From: axis, Step: 1}
		if d.Step < 0 {
			op.Origin[d.From] += (d.Len - 1) * d.Step
			corner[axis], forward[d.From].Step = d.Len-1, -1
		}
	}
	patch := g.View("", values, corner, forward)
	if slices.Equal(patch.Shape, x.Shape) {
		return patch
	}
	return g.Named("assign", op, x, patch)
}
