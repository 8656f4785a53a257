package plan

import (
	"slices"

	"outcore/internal/expr"
)

// simplify removes moves that undo each other: padding that is sliced off again, a slice that lies in one part of a
// concatenation, and a concatenation of neighbouring slices.
func simplify(w *rewriter, n *expr.Node) *expr.Node {
	for {
		y := n
		switch op := n.Op.(type) {
		case expr.View:
			y = w.viewInside(n, op)
		case expr.Concat:
			y = w.rejoined(n, op.Axis)
		}
		if y == n {
			return n
		}
		if _, isView := n.Op.(expr.View); isView {
			w.applied("%v has no need of %v", n, n.Inputs[0])
		} else {
			w.applied("%v only puts slices back together", n)
		}
		n = y
	}
}

// viewInside returns the same view of what a pad or a concatenation was made of, if it reaches nothing else.
func (w *rewriter) viewInside(n *expr.Node, v expr.View) *expr.Node {
	x := n.Inputs[0]
	var part *expr.Node
	var axis int
	var start int64
	switch op := x.Op.(type) {
	case expr.Pad:
		part, axis, start = x.Inputs[0], op.Axis, op.Before
	case expr.Concat:
		starts := w.startsOf(x, op.Axis)
		next, _ := slices.BinarySearch(starts, v.Bounds()[op.Axis].Start+1)
		part, axis, start = x.Inputs[next-1], op.Axis, starts[next-1]
	default:
		return n
	}
	if s := v.Bounds()[axis]; s.Start < start || s.Last() >= start+part.Shape[axis] {
		return n
	}
	return w.g.View(n.Label, part, shifted(v, axis, start), v.Dims)
}

func (w *rewriter) startsOf(concat *expr.Node, axis int) []int64 {
	if w.starts[concat] == nil {
		var at int64
		for _, part := range concat.Inputs {
			w.starts[concat] = append(w.starts[concat], at)
			at += part.Shape[axis]
		}
	}
	return w.starts[concat]
}

// rejoined returns one view for a concatenation of views that each go on where the last one ends.
func (w *rewriter) rejoined(n *expr.Node, axis int) *expr.Node {
	head := n.Inputs[0]
	first, ok := head.Op.(expr.View)
	if !ok || first.Dims[axis].Step == 0 {
		return n
	}
	along, dims := first.Dims[axis], slices.Clone(first.Dims)
	var at int64
	for _, part := range n.Inputs {
		v, ok := part.Op.(expr.View)
		if !ok || part.Inputs[0] != head.Inputs[0] {
			return n
		}
		if dims[axis] = along; part.Shape[axis] == 1 {
			dims[axis] = expr.Dim{}
		}
		dims[axis].Len = part.Shape[axis]
		if !slices.Equal(v.Dims, dims) || !slices.Equal(shifted(v, along.From, at*along.Step), first.Origin) {
			return n
		}
		at += part.Shape[axis]
	}
	dims[axis] = expr.Dim{Len: at, From: along.From, Step: along.Step}
	return w.g.View("", head.Inputs[0], first.Origin, dims)
}
