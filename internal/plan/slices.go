package plan

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
)

// pushSlices moves a slice toward the sources, past sorts, gathers, reductions and products, so that they are planned
// for the part that is wanted. Elementwise steps need no such help, and are only passed on the way to one of those.
func pushSlices(w *rewriter, n *expr.Node) *expr.Node {
	if y := w.pushSlice(n, 0); y != nil {
		w.applied("only %v is computed of %v", n.Shape, n.Inputs[0])
		return y
	}
	return n
}

// maxPush is how many nodes a slice is pushed past.
const maxPush = 32

// pushSlice returns a view with its input cut down to it, or nil if that gains nothing.
func (w *rewriter) pushSlice(n *expr.Node, depth int) *expr.Node {
	v, ok := n.Op.(expr.View)
	if !ok || depth > maxPush || n.Shape.Size() == 0 {
		return nil
	}
	x, box := n.Inputs[0], v.Bounds()
	if w.isShared(x) || box.Shape().Size() > x.Shape.Size()/2 {
		return nil
	}
	boxes, rest := inputBoxes(x, box)
	if boxes == nil {
		return nil
	}
	inputs, gains := slices.Clone(x.Inputs), false
	for i, input := range inputs {
		if j := slices.Index(x.Inputs, input); j < i && slices.Equal(boxes[i], boxes[j]) {
			inputs[i] = inputs[j]
			continue
		}
		inputs[i] = w.g.Box(input, boxes[i])
		if inputs[i] == input {
			continue
		}
		gains = gains || !expr.Elementwise(x)
		if w.isShared(input) {
			continue
		}
		if pushed := w.pushSlice(inputs[i], depth+1); pushed != nil {
			inputs[i], gains = pushed, true
		}
	}
	if !gains {
		return nil
	}
	return w.overBounds(n.Label, v, w.g.Box(w.g.With(x, inputs...), rest))
}

// inputBoxes returns the box of each input that a box of a node is computed from, and where the box lies in the node
// that those make. It returns nil for a node that slices do not pass.
func inputBoxes(n *expr.Node, box chunk.Region) (inputs []chunk.Region, rest chunk.Region) {
	rest = chunk.Whole(box.Shape())
	wholeAlong := func(x *expr.Node, axes ...int) chunk.Region {
		r := slices.Clone(box)
		for _, axis := range axes {
			r[axis] = chunk.Range(0, x.Shape[axis])
		}
		return r
	}
	lanes := func(axis int) ([]chunk.Region, chunk.Region) {
		return []chunk.Region{wholeAlong(n.Inputs[0], axis)}, rest.With(axis, box[axis])
	}
	switch op := n.Op.(type) {
	case expr.Sort:
		return lanes(op.Axis)
	case expr.TopK:
		return lanes(op.Axis)
	case expr.CumulativeSum:
		return lanes(op.Axis)
	case expr.Fourier:
		return lanes(n.Rank() - 1)
	case expr.Reduce:
		return []chunk.Region{wholeAlong(n.Inputs[0], op.Axes...)}, rest
	case expr.Take:
		return []chunk.Region{wholeAlong(n.Inputs[0], op.Axis), {box[op.Axis]}}, rest
	case expr.MatMul:
		return []chunk.Region{wholeAlong(n.Inputs[0], n.Rank()-1), wholeAlong(n.Inputs[1], n.Rank()-2)}, rest
	}
	if !expr.Elementwise(n) {
		return nil, nil
	}
	for _, x := range n.Inputs {
		r := slices.Clone(box[n.Rank()-x.Rank():])
		for axis, length := range x.Shape {
			if length == 1 {
				r[axis] = chunk.Range(0, 1)
			}
		}
		inputs = append(inputs, r)
	}
	return inputs, rest
}
