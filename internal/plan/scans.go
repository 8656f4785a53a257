package plan

import (
	"fmt"
	"strings"

	"outcore/internal/exec"
	"outcore/internal/exec/reduce"
	"outcore/internal/expr"
)

const (
	// maxScanners is the most stages in one scan.
	maxScanners = 32
	// leastShrinking is how many times smaller than its input a reduction must be to be worth a spill of its own.
	leastShrinking = 8
)

// scanner is a reduction or an output that might share a scan.
type scanner struct {
	exec.Scanner
	name string
	join func(*exec.Scan)
}

// shareScans puts the reductions and outputs of one level that go over the same input into one scan. It returns the
// reductions that it has lowered, and fills in those outputs' stages.
func (r *round) shareScans(reductions []*expr.Node, outputs []int) map[*expr.Node]*exec.Node {
	if len(reductions)+len(outputs) < 2 || !r.on(shareScans) {
		return nil
	}
	built := map[*expr.Node]*exec.Node{}
	var scanners []scanner
	for _, n := range reductions {
		op, x := n.Op.(expr.Reduce), r.lowered[n.Inputs[0]]
		if r.isWorthSharing(x) && n.Shape.Size() <= x.Shape.Size()/leastShrinking {
			reduction := reduce.New(r.b, reduce.Kind(op.Fold), x, op.Axes)
			scanners = append(scanners, scanner{reduction.Scanner(), string(op.Fold), func(s *exec.Scan) { built[n] = reduction.In(r.b, s) }})
		}
	}
	for _, i := range outputs {
		t := r.target(i)
		if needs, able := r.b.Scanner(t); able && r.isWorthSharing(t.Node) {
			scanners = append(scanners, scanner{needs, fmt.Sprint("output ", i+1), func(s *exec.Scan) { r.outputs[i] = s.Output(r.b, t) }})
		}
	}
	for _, group := range r.groupBySource(scanners) {
		if len(group) > 1 {
			r.share(group)
		}
	}
	return built
}

func (r *round) isWorthSharing(x *exec.Node) bool {
	return !x.Heavy && x.Shape.Size() >= min(1<<18, int64(r.Budget)/64)
}

// groupBySource groups the scanners that have one shape and a large source in common.
func (r *round) groupBySource(scanners []scanner) (groups [][]scanner) {
	type key struct {
		shape  string
		source *exec.Node
	}
	groupOf := map[key]int{}
	for _, s := range scanners {
		shape, sources, group := s.Source.Shape.String(), r.b.Sources(s.Source), len(groups)
		for _, source := range sources {
			if i, found := groupOf[key{shape, source}]; found && len(groups[i]) < maxScanners {
				group = min(group, i)
			}
		}
		if group == len(groups) {
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], s)
		for _, source := range sources {
			groupOf[key{shape, source}] = group
		}
	}
	return groups
}

func (r *round) share(group []scanner) {
	var needs []exec.Scanner
	var names []string
	for _, s := range group {
		needs, names = append(needs, s.Scanner), append(names, s.name)
	}
	scan, shape := r.b.NewScan(needs), group[0].Source.Shape
	if scan == nil {
		r.b.Note(shareScans, false, "%s each scan %v, as no tile that suits them all fits a task", strings.Join(names, ", "), shape)
		return
	}
	for _, s := range group {
		s.join(scan)
	}
	r.b.Note(shareScans, true, "%s share one scan of %v", strings.Join(names, ", "), shape)
}
