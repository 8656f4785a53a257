package plan

import (
	"slices"

	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/expr"
)

// Elementwise steps are fused as they are lowered: elementwise.Apply takes in the steps of each operand that has not
// been materialised. So what is fused follows from the pass materialise, which knows the consumers.

// forgetFusedInputs lets go of the chains that a node was the last to read. Each step of a chain is lowered to a node
// with all the steps so far, and keeping them all would take memory that grows with the square of its length.
func (r *round) forgetFusedInputs(n *expr.Node) {
	for i, x := range n.Inputs {
		if slices.Index(n.Inputs, x) < i || len(n.Inputs) > 3 {
			continue
		}
		d := r.demands[x]
		if d.lowered++; d.lowered == d.consumers && !d.kept && expr.Elementwise(n) && elementwise.Steps(r.lowered[x]) > 0 {
			delete(r.lowered, x)
		}
	}
}

func (p *Planner) noteFusion(stages []*exec.Stage) {
	for _, s := range stages {
		steps := 0
		s.Node.Visit(func(n *exec.Node) { steps = max(steps, elementwise.Steps(n)) })
		if steps > 1 {
			p.b.Note(fuse, true, "stage %d computes %d elementwise steps in one pass", s.ID+1, steps)
		}
	}
}
