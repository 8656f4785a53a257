package plan

import (
	"slices"

	"outcore/internal/expr"
)

// rewrite is a pass that replaces nodes of the logical graph.
type rewrite struct {
	name string
	// rule returns a node that gives the same result as n, or n. It sees the inputs of n rewritten already.
	rule func(w *rewriter, n *expr.Node) *expr.Node
}

// rewrites are tried on each node in this order.
var rewrites = []rewrite{
	{"simplify", simplify},
	{"push-slices", pushSlices},
	{"push-transposes", pushTransposes},
	{"gather-windows", gatherWindows},
	{"rolling", rolling},
}

// rewriter applies the rewrites to one round's nodes, in one walk from the inputs up.
type rewriter struct {
	*Planner
	pass      string
	consumers map[*expr.Node]int
	starts    map[*expr.Node][]int64 // of the parts of each concat
	// multiplied says that the node at hand is an operand of a matrix product.
	multiplied bool
}

// rewrite returns what some roots become. Later are nodes that have a consumer beyond the roots.
func (p *Planner) rewrite(roots, later []*expr.Node) []*expr.Node {
	nodes := expr.Reachable(roots, func(n *expr.Node) bool { return p.rewritten[n] != nil })
	consumers := countConsumers(nodes, roots, later)
	w := &rewriter{Planner: p, consumers: map[*expr.Node]int{}, starts: map[*expr.Node][]int64{}}
	before, factors := p.g.Len(), operandsOfProducts(nodes)
	p.g.Unlimited(func() {
		for _, n := range nodes {
			inputs := make([]*expr.Node, len(n.Inputs))
			for i, x := range n.Inputs {
				inputs[i] = p.rewritten[x]
			}
			y := p.g.With(n, inputs...)
			w.multiplied = factors[n]
			for _, r := range rewrites {
				// Rewrites add nodes too. Those are within the limit on a program, or else the rest stays as it is.
				if roomy := p.planned+p.g.Len()-before < MaxOperations(p.Budget); roomy && p.on(r.name) && y.Shape.Size() > 0 {
					w.pass = r.name
					y = r.rule(w, y)
				}
			}
			p.rewritten[n] = y
			w.consumers[y] += consumers[n]
		}
	})
	p.live, p.planned = p.live+len(nodes), p.planned+p.g.Len()-before
	return p.became(roots)
}

// became returns what some nodes have been rewritten to, leaving out those that have not been reached.
func (p *Planner) became(nodes []*expr.Node) (now []*expr.Node) {
	for _, n := range nodes {
		if y := p.rewritten[n]; y != nil {
			now = append(now, y)
		}
	}
	return now
}

// countConsumers counts the nodes that have each node as an input, and its places in some other lists.
func countConsumers(nodes []*expr.Node, others ...[]*expr.Node) map[*expr.Node]int {
	counts, last := map[*expr.Node]int{}, map[*expr.Node]*expr.Node{}
	for _, n := range nodes {
		for _, x := range n.Inputs {
			if last[x] != n {
				last[x] = n
				counts[x]++
			}
		}
	}
	for _, list := range others {
		for _, n := range list {
			counts[n]++
		}
	}
	return counts
}

func operandsOfProducts(nodes []*expr.Node) map[*expr.Node]bool {
	operands := map[*expr.Node]bool{}
	for _, n := range nodes {
		if _, ok := n.Op.(expr.MatMul); ok {
			operands[n.Inputs[0]], operands[n.Inputs[1]] = true, true
		}
	}
	return operands
}

// isShared reports whether anything else reads a node than its one consumer, or an earlier round has computed it.
func (w *rewriter) isShared(n *expr.Node) bool { return w.consumers[n] > 1 || w.lowered[n] != nil }

func (w *rewriter) applied(format string, args ...any)  { w.b.Note(w.pass, true, format, args...) }
func (w *rewriter) declined(format string, args ...any) { w.b.Note(w.pass, false, format, args...) }

// shifted returns a view's origin, counted from another corner of its input.
func shifted(v expr.View, axis int, corner int64) []int64 {
	origin := slices.Clone(v.Origin)
	origin[axis] -= corner
	return origin
}

// overBounds returns a view as one of a node that holds only its Bounds.
func (w *rewriter) overBounds(label string, v expr.View, x *expr.Node) *expr.Node {
	origin := slices.Clone(v.Origin)
	for axis, s := range v.Bounds() {
		origin[axis] -= s.Start
	}
	return w.g.View(label, x, origin, v.Dims)
}
