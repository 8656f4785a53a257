package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/factor"
	"outcore/internal/expr"
)

func init() {
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.Factor, x []*exec.Node) *exec.Node {
		y, err := factor.Matrices(r.b, x[0], op.Kind, n.Shape[1])
		if err != nil {
			expr.Fail(err)
		}
		return y
	})
}
