package plan

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

func init() {
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.View, x []*exec.Node) *exec.Node {
		dims := make([]view.Dim, len(op.Dims))
		for axis, d := range op.Dims {
			dims[axis] = view.Dim(d)
		}
		return view.Affine(r.b, n.Label, x[0], op.Origin, dims)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Reshape, x []*exec.Node) *exec.Node {
		return view.Reshape(r.b, x[0], op.Shape)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Pad, x []*exec.Node) *exec.Node {
		return view.Pad(r.b, x[0], view.Padding{Axis: op.Axis, Before: op.Before, After: op.After, Mode: view.Mode(op.Mode), Values: op.Values})
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Repeat, x []*exec.Node) *exec.Node {
		return view.Repeat(r.b, x[0], op.Axis, op.Times)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Concat, x []*exec.Node) *exec.Node {
		return view.Concat(r.b, x, op.Axis)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Edges, x []*exec.Node) *exec.Node {
		return view.Edges(r.b, x[0], op.Keep)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Bitcast, x []*exec.Node) *exec.Node {
		return view.Bitcast(r.b, x[0], op.DType)
	})
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.Take, x []*exec.Node) *exec.Node {
		return r.take(n, op, x[0], x[1])
	})
	lowers(inOwnPass, func(r *round, n *expr.Node, _ expr.Count, _ []*exec.Node) *exec.Node {
		return r.counts(n.Inputs[0]).Sum(r.b)
	})
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.Expand, x []*exec.Node) *exec.Node {
		counts := r.counts(n.Inputs[1])
		counts.Total = op.Total
		return view.Expand(r.b, n.Name(), x[0], op.Axis, counts)
	})
}

// counts returns the running totals of some counts. A Count and the Expands after it share them, across rounds.
func (r *round) counts(n *expr.Node) view.Counts {
	if _, made := r.totals[n]; !made {
		if literal, ok := n.Op.(expr.Literal); ok {
			r.totals[n] = view.ListedCounts(r.b, convert.From[int64](chunk.Int64, n.DType, literal.Elements))
		} else {
			r.totals[n] = view.ComputedCounts(r.b, r.lowered[n])
		}
	}
	return r.totals[n]
}
