package plan

import (
	"slices"

	"outcore/internal/expr"
)

// demand is what a node's consumers ask of it, supposing that none of them is materialised.
type demand struct {
	consumers int
	lowered   int // how many of the consumers have been lowered
	// kept says that a root or a later round reads it, or that an earlier round has lowered it.
	kept bool
	// passes are the passes over its elements, up to maxPasses of them.
	passes []pass
	// meets says that its consumers are in different passes, so that this is the last place to share it between them.
	meets bool
}

const maxPasses = 8

// pass is one stage's pass over a node.
type pass struct {
	by any // tells it from other passes
	// scan is equal for passes that can be expected to share a scan.
	scan any
	// share is the part of the node's elements that it reads.
	share float64
	// seeks is how many separate reads at scattered places it makes, or 0 if it reads in order.
	seeks float64
}

// scanKey is what the passes of one shared scan have in common.
type scanKey struct {
	level    int
	elements int64
}

// findDemands works out each node's demand, from the roots down. Later are nodes that a later round reads.
func (r *round) findDemands(later []*expr.Node) {
	r.demands = make(map[*expr.Node]*demand, len(r.nodes))
	for _, n := range r.nodes {
		r.demands[n] = &demand{}
	}
	for _, n := range r.earlier {
		r.demands[n] = &demand{kept: true}
	}
	for i, n := range r.roots {
		p := pass{by: i, scan: i, share: 1}
		if r.targets != nil && !r.targets[i].Report && r.on(shareScans) {
			p.scan = scanKey{r.levelAfter(n), n.Shape.Size()}
		}
		r.demands[n].add([]pass{p}, true)
	}
	for _, n := range later {
		if d := r.demands[n]; d != nil {
			d.add([]pass{{by: "later", scan: "later", share: 1}}, true)
		}
	}
	for _, n := range slices.Backward(r.nodes) {
		seen := map[*expr.Node]bool{}
		for _, x := range n.Inputs {
			if !seen[x] {
				seen[x] = true
				r.demands[x].add(r.passesOver(n, x), false)
			}
		}
	}
}

// add counts a consumer with its passes.
func (d *demand) add(passes []pass, keeps bool) {
	same := func(a, b pass) bool { return a.by == b.by }
	d.meets = d.meets || d.consumers > 0 && !slices.EqualFunc(d.passes, passes, same)
	d.consumers, d.kept = d.consumers+1, d.kept || keeps
	for _, p := range passes {
		if i := slices.IndexFunc(d.passes, func(q pass) bool { return same(p, q) }); i >= 0 {
			d.passes[i].share = min(d.passes[i].share+p.share, 1)
		} else if len(d.passes) < maxPasses {
			d.passes = append(d.passes, p)
		}
	}
}

// wanted returns the part of the node's elements that anything reads.
func (d *demand) wanted() (share float64) {
	for _, p := range d.passes {
		share += p.share
	}
	return min(share, 1)
}

// isWritten reports whether the pass of a root goes over all of the node's elements.
func (d *demand) isWritten() bool {
	return slices.ContainsFunc(d.passes, func(p pass) bool {
		_, byRoot := p.by.(int)
		return byRoot && p.share == 1
	})
}

// passesOver returns the passes that a node makes over one of its inputs.
func (r *round) passesOver(n, x *expr.Node) []pass {
	d, ratio := r.demands[n], float64(n.Shape.Size())/float64(max(x.Shape.Size(), 1))
	own := pass{by: n, scan: n, share: 1}
	switch op := n.Op.(type) {
	case expr.Reduce:
		if own.share = d.wanted(); r.on(shareScans) {
			own.scan = scanKey{r.level[n], x.Shape.Size()}
		}
	case expr.TopK: // its values and its positions come from one pass
		op.Positions = false
		own.by, own.scan = op, op
	case expr.Take:
		own.share = min(d.wanted()*ratio, 1)
		if indices := n.Inputs[1]; x != indices && !isMonotone(indices, maxMonotone) {
			own.seeks = d.wanted() * float64(indices.Shape[0])
		}
	default:
		if loweringOf(n).reading == inOwnPass {
			break
		}
		if _, masks := op.(expr.Expand); masks {
			ratio = 1
		}
		passes := slices.Clone(d.passes)
		for i := range passes {
			passes[i].share = min(passes[i].share*ratio, 1)
		}
		return passes
	}
	return []pass{own}
}
