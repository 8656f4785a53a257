package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/matmul"
	"outcore/internal/exec/neighbourhood"
	"outcore/internal/exec/reduce"
	"outcore/internal/expr"
)

func init() {
	lowers(inOwnPass, func(r *round, _ *expr.Node, op expr.Reduce, x []*exec.Node) *exec.Node {
		return reduce.Reduce(r.b, reduce.Kind(op.Fold), x[0], op.Axes)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Rolling, x []*exec.Node) *exec.Node {
		return neighbourhood.Rolling(r.b, reduce.Kind(op.Fold), x[0], op.Axis, op.Window)
	})
	lowers(inOwnPass, func(r *round, _ *expr.Node, op expr.CumulativeSum, x []*exec.Node) *exec.Node {
		return reduce.CumulativeSum(r.b, x[0], op.Axis)
	})
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.CumulativeProduct, x []*exec.Node) *exec.Node {
		return reduce.CumulativeProduct(r.b, x[0], op.Axis, n.DType)
	})
	lowers(inOwnPass, func(r *round, _ *expr.Node, op expr.Histogram, x []*exec.Node) *exec.Node {
		return reduce.Histogram(r.b, x[0], op.Bins, float64(op.Low), float64(op.High))
	})
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.MatMul, x []*exec.Node) *exec.Node {
		if r.demands[n].isWritten() {
			return matmul.WrittenProduct(r.b, x[0], x[1], op.DType)
		}
		return matmul.Product(r.b, x[0], x[1], op.DType)
	})
}
