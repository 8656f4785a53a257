package plan

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

// gatherWindows turns x[starts[:, None] + arange(w)] into a gather of rows of x's sliding windows, which has one index
// for each window and not for each element.
func gatherWindows(w *rewriter, n *expr.Node) *expr.Node {
	take, ok := n.Op.(expr.Take)
	if !ok {
		return n
	}
	x, length := n.Inputs[0], n.Inputs[0].Shape[take.Axis]
	starts, offsets, found := splitWindows(n.Inputs[1])
	if !found || x.Rank() == chunk.MaxRank || offsets.Step < 1 || offsets.Step > (length-1)/(offsets.Count-1) {
		return n
	}
	reach := (offsets.Count - 1) * offsets.Step
	if x.Shape.With(take.Axis, 2*length).Check(x.DType) != nil || slices.Insert(slices.Clone(x.Shape), 0, offsets.Count).Check(x.DType) != nil {
		return n
	}
	if starts = w.g.Flatten(starts); offsets.First != 0 {
		first := w.g.Constant(chunk.Int64, nil, strided.BytesOf([]int64{offsets.First}))
		starts = w.g.Named("add", expr.Map{Function: "add", DType: chunk.Int64}, starts, first)
	}
	// A window that starts at a negative index may run on through index 0.
	wrapped := w.g.Pad(x, expr.Pad{Axis: take.Axis, After: reach, Mode: "wrap"})
	dims := slices.Insert(expr.Dims(x), take.Axis+1, expr.Dim{Len: offsets.Count, From: take.Axis, Step: offsets.Step})
	rows := w.g.Add(expr.Take{Axis: take.Axis}, w.g.View("", wrapped, nil, dims), w.g.Add(expr.Bound{Length: length, Reach: reach}, starts))
	w.applied("%v gathers %d windows of %d", n, starts.Shape[0], offsets.Count)
	return w.g.Reshape(rows, n.Shape)
}

// splitWindows recognises flattened indices that are the sum of some starts and, along their last axis, a range.
func splitWindows(indices *expr.Node) (starts *expr.Node, offsets expr.IntegerRange, found bool) {
	if _, ok := indices.Op.(expr.Reshape); !ok {
		return nil, offsets, false
	}
	sum := indices.Inputs[0]
	if m, ok := sum.Op.(expr.Map); !ok || m.Function != "add" || len(sum.Inputs) != 2 {
		return nil, offsets, false
	}
	for i, starts := range sum.Inputs {
		offsets, found = rangeAlongLast(sum.Inputs[1-i])
		if found && offsets.Count > 1 && starts.Rank() > 0 && starts.Shape[starts.Rank()-1] == 1 {
			return starts, offsets, true
		}
	}
	return nil, offsets, false
}

// rangeAlongLast recognises a range, with any axes of length 1 before it.
func rangeAlongLast(n *expr.Node) (expr.IntegerRange, bool) {
	v, isView := n.Op.(expr.View)
	if !isView || n.Rank() == 0 {
		r, ok := n.Op.(expr.IntegerRange)
		return r, ok
	}
	r, ok := n.Inputs[0].Op.(expr.IntegerRange)
	last := v.Dims[n.Rank()-1]
	if !ok || last.Len != n.Shape.Size() {
		return r, false
	}
	return expr.IntegerRange{DType: r.DType, Count: last.Len, First: r.First + v.Origin[0]*r.Step, Step: r.Step * last.Step}, true
}
