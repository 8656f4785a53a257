package plan

import (
	"fmt"

	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/expr"
)

func init() {
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.Map, x []*exec.Node) *exec.Node {
		k, found := elementwise.Find(op.Function, x[0].DType)
		if !found || k.Arity() != len(x) {
			expr.Fail(fmt.Errorf("there is no function %.40q of %d %v", op.Function, len(x), x[0].DType))
		}
		return r.apply(n, k, x)
	})
	lowers(inConsumers, func(r *round, n *expr.Node, _ expr.Where, x []*exec.Node) *exec.Node {
		return r.apply(n, elementwise.Where(x[1].DType), x)
	})
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.Cast, x []*exec.Node) *exec.Node {
		return r.apply(n, elementwise.Conversion(op.DType, x[0].DType), x)
	})
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.Bound, x []*exec.Node) *exec.Node {
		return r.apply(n, elementwise.Bound(op.Length, op.Reach), x)
	})
}

// apply lowers an elementwise node, whose step joins the chains of its inputs.
func (r *round) apply(n *expr.Node, k elementwise.Kernel, inputs []*exec.Node) *exec.Node {
	return elementwise.Apply(r.b, n.Name(), k, inputs...)
}
