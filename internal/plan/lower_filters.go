package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/components"
	"outcore/internal/exec/neighbourhood"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

func init() {
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.Filter, x []*exec.Node) *exec.Node {
		steps := make([]neighbourhood.Step, len(op.Steps))
		for i, s := range op.Steps {
			steps[i] = neighbourhood.Step{
				Kind: neighbourhood.Kind(s.Kind), Kernel: x[1+i], Centre: s.Centre,
				Mode: view.Mode(s.Mode), Outside: float64(s.Outside), Rank: s.Rank, Percentile: s.Percentile,
			}
		}
		filtered, err := neighbourhood.Filter(r.b, n.Name(), x[0], steps, op.DType)
		if err != nil {
			expr.Fail(err)
		}
		return filtered
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Zoom, x []*exec.Node) *exec.Node {
		return neighbourhood.Zoom(r.b, x[0], neighbourhood.Zooming{
			Shape: op.Shape, Linear: op.Linear, Grid: op.Grid, Reflect: op.Reflect, Outside: (*float64)(op.Outside),
		})
	})
	lowers(inOwnPass, func(r *round, _ *expr.Node, _ expr.Label, x []*exec.Node) *exec.Node {
		labels, _ := r.label(x[0], x[1])
		return labels
	})
	lowers(inOwnPass, func(r *round, _ *expr.Node, _ expr.LabelCount, x []*exec.Node) *exec.Node {
		_, count := r.label(x[0], x[1])
		return count
	})
}

// label returns the labels of a mask and their number, which share all their stages.
func (r *round) label(mask, structure *exec.Node) (labels, count *exec.Node) {
	type key struct {
		mask, structure *exec.Node
		isCount         bool
	}
	labels = r.b.Once(key{mask, structure, false}, func() *exec.Node {
		found, err := components.Label(r.b, mask, structure, expr.LabelType(mask.Shape))
		if err != nil {
			expr.Fail(err)
		}
		count = found.Count
		return found.Labels
	})
	return labels, r.b.Once(key{mask, structure, true}, func() *exec.Node { return count })
}
