package plan

import (
	"slices"

	"outcore/internal/expr"
)

// leastOverlap is how many windows must hold each element for a rolling reduction to be the cheaper.
const leastOverlap = 3

// rolling turns a reduction over the windows of a sliding_window_view into a rolling one, whose cost does not grow with
// the window. A window of several axes is rolled along one after another.
func rolling(w *rewriter, n *expr.Node) *expr.Node {
	reduce, ok := n.Op.(expr.Reduce)
	if !ok || n.Inputs[0].Shape.Size() == 0 || !expr.Rolls(reduce.Fold, n.Inputs[0].DType) {
		return n
	}
	v, found := commonView(n.Inputs[0], maxWindowSteps)
	if !found {
		return n
	}
	var windows, others []int
	for _, axis := range reduce.Axes {
		if slides(v, axis, reduce.Axes) {
			windows = append(windows, axis)
		} else if v.Dims[axis].Len > 1 {
			others = append(others, axis)
		}
	}
	if windows == nil {
		return n
	} else if n.Inputs[0].Shape.Size() < leastOverlap*v.Bounds().Shape().Size() {
		w.declined("the windows of %v hardly overlap", n)
		return n
	}
	x, origin, dims := w.beneathView(n.Inputs[0], v), slices.Clone(v.Origin), slices.Clone(v.Dims)
	for axis, s := range v.Bounds() {
		origin[axis] -= s.Start
	}
	fold := reduce.Fold
	for _, axis := range windows {
		x = w.g.Named("rolling "+string(fold), expr.Rolling{Fold: fold, Axis: dims[axis].From, Window: dims[axis].Len}, x)
		dims[axis], fold = expr.Dim{Len: 1}, fold.OfParts()
	}
	w.applied("%v rolls along %d axes", n, len(windows))
	if x = w.g.View("", x, origin, dims); others != nil {
		return w.g.Reduce(fold, x, others)
	}
	return x
}

// slides reports whether a reduced axis of a view is a window that a kept one moves.
func slides(v expr.View, window int, reduced []int) (moved bool) {
	d := v.Dims[window]
	for axis, other := range v.Dims {
		if axis != window && other.Step != 0 && other.From == d.From {
			if slices.Contains(reduced, axis) {
				return false
			}
			moved = true
		}
	}
	return moved && d.Step == 1
}

// maxWindowSteps is how deep in elementwise steps the windows may be, as they are in a nanmean.
const maxWindowSteps = 5

// commonView recognises a view, or elementwise steps on scalars and on equal views.
func commonView(n *expr.Node, depth int) (common expr.View, found bool) {
	if v, ok := n.Op.(expr.View); ok {
		return v, true
	}
	if _, checks := n.Op.(expr.Bound); checks || depth == 0 || !expr.Elementwise(n) {
		return common, false
	}
	for _, x := range n.Inputs {
		if x.Rank() == 0 {
			continue
		}
		v, ok := commonView(x, depth-1)
		if !ok || found && !(slices.Equal(v.Origin, common.Origin) && slices.Equal(v.Dims, common.Dims)) {
			return common, false
		}
		common, found = v, true
	}
	return common, found
}

// beneathView returns what commonView recognised, computed on the Bounds of the view.
func (w *rewriter) beneathView(n *expr.Node, v expr.View) *expr.Node {
	if n.Rank() == 0 {
		return n
	} else if !expr.Elementwise(n) {
		return w.g.Box(n.Inputs[0], v.Bounds())
	}
	inputs := make([]*expr.Node, len(n.Inputs))
	for i, x := range n.Inputs {
		inputs[i] = w.beneathView(x, v)
	}
	return w.g.With(n, inputs...)
}
