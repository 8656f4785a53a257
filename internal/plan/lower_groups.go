package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/grouping"
	"outcore/internal/expr"
)

func init() {
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.GroupCount, x []*exec.Node) *exec.Node {
		return r.group(n, grouping.Fold{Kind: grouping.Count}, nil, grouping.Groups{Labels: x[0], Size: op.Size})
	})
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.GroupReduce, x []*exec.Node) *exec.Node {
		fold := grouping.Fold{Kind: grouping.Kind(op.Fold), SkipNaN: op.SkipNaN, Correction: float64(op.Correction)}
		return r.group(n, fold, x[0], grouping.Groups{Labels: x[1], Axis: op.Axis, Size: op.Size})
	})
	lowers(inOwnPass, func(r *round, _ *expr.Node, op expr.GroupSort, x []*exec.Node) *exec.Node {
		return grouping.Sort(r.b, x[0], grouping.Groups{Labels: x[1], Axis: op.Axis, Size: op.Size})
	})
}

func (r *round) group(n *expr.Node, fold grouping.Fold, x *exec.Node, groups grouping.Groups) *exec.Node {
	result, exchanged := grouping.Reduce(r.b, n.Name(), fold, x, groups)
	if exchanged {
		r.b.Note(gather, true, "%v goes through an exchange, as a task cannot hold its %d groups", n, groups.Size)
	}
	return result
}
