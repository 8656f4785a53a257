package plan

import (
	"fmt"
	"slices"

	"outcore/internal/exec"
	"outcore/internal/expr"
)

// round is the lowering of all that some roots need and that no earlier round has lowered.
type round struct {
	*Planner
	roots   []*expr.Node
	targets []Target      // for each root, or nil if the roots are facts
	outputs []*exec.Stage // for each target
	// nodes are those to lower, inputs first, and earlier those of their inputs that are lowered already.
	nodes, earlier []*expr.Node
	// level is the most reductions that a node waits for, one after another. Those of one level can share a scan.
	level   map[*expr.Node]int
	demands map[*expr.Node]*demand
}

func (p *Planner) newRound(roots, later []*expr.Node, targets []Target) *round {
	r := &round{Planner: p, roots: p.rewrite(roots, later), targets: targets, outputs: make([]*exec.Stage, len(targets)), level: map[*expr.Node]int{}}
	seen := map[*expr.Node]bool{}
	r.nodes = expr.Reachable(r.roots, func(n *expr.Node) bool {
		if p.lowered[n] != nil && !seen[n] {
			seen[n], r.earlier = true, append(r.earlier, n)
		}
		return p.lowered[n] != nil
	})
	for _, n := range r.nodes {
		for _, x := range n.Inputs {
			r.level[n] = max(r.level[n], r.levelAfter(x))
		}
	}
	r.findDemands(p.became(later))
	return r
}

// levelAfter returns the first level at which a node's value can be read.
func (r *round) levelAfter(n *expr.Node) int {
	if _, reduces := n.Op.(expr.Reduce); reduces && r.lowered[n] == nil {
		return r.level[n] + 1
	}
	return r.level[n]
}

// lower lowers the round level by level: first what the level's scans read, and then those.
func (r *round) lower() error {
	for _, n := range r.earlier {
		r.lowered[n] = r.materialised(n, r.lowered[n])
	}
	type level struct {
		plain, reductions []*expr.Node
		outputs           []int
	}
	var levels []level
	at := func(i int) *level {
		levels = append(levels, make([]level, max(i+1-len(levels), 0))...)
		return &levels[i]
	}
	for _, n := range r.nodes {
		if l := at(r.level[n]); r.levelAfter(n) > r.level[n] {
			l.reductions = append(l.reductions, n)
		} else {
			l.plain = append(l.plain, n)
		}
	}
	for i := range r.targets {
		l := at(r.levelAfter(r.roots[i]))
		l.outputs = append(l.outputs, i)
	}
	for _, l := range levels {
		if err := r.lowerEach(l.plain, nil); err != nil {
			return err
		}
		if err := r.lowerEach(l.reductions, r.shareScans(l.reductions, l.outputs)); err != nil {
			return err
		}
		for _, i := range l.outputs {
			if r.outputs[i] != nil {
				continue
			}
			var err error
			if r.outputs[i], err = r.b.Output(r.target(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *round) target(i int) exec.Target {
	t := r.targets[i]
	return exec.Target{Node: r.lowered[r.roots[i]], Report: t.Report, Blocks: t.Blocks, Chunk: t.Chunk, ChunkBytes: t.ChunkBytes}
}

// lowerEach lowers some nodes in order, but for those that have been built in a scan.
func (r *round) lowerEach(nodes []*expr.Node, built map[*expr.Node]*exec.Node) error {
	for _, n := range nodes {
		x := built[n]
		if x == nil {
			x = r.lowerNode(n)
		}
		if x.DType != n.DType || !slices.Equal(x.Shape, n.Shape) {
			return fmt.Errorf("%v would give %v %v", n, x.DType, x.Shape)
		}
		r.lowered[n] = r.materialised(n, x)
		r.forgetFusedInputs(n)
		if most := MaxOperations(r.Budget) / stepsPerStage; r.b.Stages() > most {
			return fmt.Errorf("the program has more than %d stages, which is the limit for this --memory; "+
				"give each thread more, or run the program as several jobs", most)
		}
	}
	return nil
}

// stepsPerStage is how many of a graph's steps take as much memory as a stage.
const stepsPerStage = 4
