package plan

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

func init() {
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Overlay, x []*exec.Node) *exec.Node {
		place := make(chunk.Region, len(op.Origin))
		for axis, start := range op.Origin {
			place[axis] = chunk.Span{Start: start, Step: op.Steps[axis], Count: x[1].Shape[axis]}
		}
		return view.Overlay(r.b, x[0], x[1], place)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Scatter, x []*exec.Node) *exec.Node {
		y, err := exchange.Scatter(r.b, x[0], op.Axis, x[1], x[2])
		if err != nil {
			expr.Fail(err)
		}
		return y
	})
}
