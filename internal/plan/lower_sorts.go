package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/sorting"
	"outcore/internal/expr"
)

func init() {
	lowers(inOwnPass, func(r *round, _ *expr.Node, op expr.Sort, x []*exec.Node) *exec.Node {
		if !op.Positions {
			return sorting.Sort(r.b, x[0], op.Axis, op.Descending)
		}
		checkRanked(x[0], op.Axis)
		return sorting.Argsort(r.b, x[0], op.Axis, op.Descending)
	})
	lowers(inOwnPass, func(r *round, _ *expr.Node, op expr.TopK, x []*exec.Node) *exec.Node {
		checkRanked(x[0], op.Axis)
		return sorting.TopK(r.b, x[0], op.Axis, op.K, op.Descending, op.Positions)
	})
	lowers(inOwnPass, func(r *round, _ *expr.Node, op expr.Neighbours, x []*exec.Node) *exec.Node {
		return sorting.Pick(r.b, x[0], x[1], op.Ranks)
	})
}

func checkRanked(x *exec.Node, axis int) {
	if err := sorting.CheckRanked(x.DType, x.Shape[axis]); err != nil {
		expr.Fail(err)
	}
}
