package plan

import (
	"slices"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/expr"
)

// Costs are in the time that it takes to read a byte.
const (
	// writeCost is that of a byte of a spill.
	writeCost = 2
	// stageCost is what a stage costs however small it is, as a share of a task's memory.
	stageCost = 1.0 / 256
)

// materialised returns the lowered form of a node that its consumers are to read: x itself, to be computed again for
// each, or a spill of it, whichever costs less.
func (r *round) materialised(n *expr.Node, x *exec.Node) *exec.Node {
	d := r.demands[n]
	if r.on(materialise) && r.isSearchedFor(n, x) {
		return r.b.Spill(x)
	}
	if d.consumers < 2 || x.IsSpill() || len(n.Inputs) == 0 && workOf(n) == 0 || n.Shape.Size() == 0 || !r.on(materialise) {
		return x
	}
	cost := r.b.Cost(x)

	// Consumers in one pass share their reads where those overlap. If the reads below have multiplied all the same, they
	// will again here, and go on doubling unless they start afresh.
	consumers := float64(d.consumers)
	if !d.meets && cost.Repeats*(consumers-1) >= consumers+writeCost && cost.Repeats >= 3 && d.wanted() > 0.5 {
		r.b.Note(materialise, true, "%v is spilled: it has %d consumers, and reads its inputs %.1f times", n, d.consumers, cost.Repeats)
		return r.b.Spill(x)
	}
	if !d.meets && d.consumers > cost.Consumers && cost.Consumers < maxPasses {
		r.b.Note(materialise, true, "%v is spilled, as one stage would reach its inputs by too many paths", n)
		return r.b.Spill(x)
	} else if !d.meets {
		return x
	}
	times, bytes, once := d.evaluations(x.Heavy), float64(n.Bytes()), cost.Read+r.work(n)
	again := times * once
	spilled := d.wanted()*(once+writeCost*bytes) + times*bytes + stageCost*float64(r.Budget)
	// A small result of a heavy node is spilled by its consumers anyway, each in its own form.
	if spilled < again || x.Heavy && times > 1 && bytes <= once/16 {
		r.b.Note(materialise, true, "%v is spilled at a cost of %s, against %s to compute it %.3g times", n, size(spilled), size(again), times)
		return r.b.Spill(x)
	}
	if times > 1 && again > stageCost*float64(r.Budget) {
		r.b.Note(materialise, false, "%v is computed %.3g times at a cost of %s, against %s to spill it", n, times, size(again), size(spilled))
	}
	return x
}

// isSearchedFor reports whether a gather would read a node at more cost than a spill of it, because each of its elements
// is found only by going through many others, as in a masked tensor.
func (r *round) isSearchedFor(n *expr.Node, x *exec.Node) bool {
	var seeks float64
	for _, p := range r.demands[n].passes {
		seeks += p.seeks
	}
	switch n.Op.(type) {
	case expr.Expand, expr.Scatter, expr.Rolling:
	default:
		return false
	}
	if seeks == 0 || x.Heavy || x.IsSpill() || n.Shape.Size() == 0 {
		return false
	}
	middle := make(chunk.Region, n.Rank())
	for axis, length := range n.Shape {
		middle[axis] = chunk.Range(length/2, 1)
	}
	search, spilled := seeks*r.b.ReadFor(x, middle), r.b.Cost(x).Read+writeCost*float64(n.Bytes())
	if search > spilled {
		r.b.Note(materialise, true, "%v is spilled at a cost of %s, against %s to search it for a gather", n, size(spilled), size(search))
	}
	return search > spilled
}

// evaluations returns how often the whole node would be computed. Scans do not share a heavy node.
func (d *demand) evaluations(heavy bool) (times float64) {
	for i, p := range d.passes {
		if heavy || !slices.ContainsFunc(d.passes[:i], func(q pass) bool { return q.scan == p.scan }) {
			times += p.share
		}
	}
	return times
}

// maxCosted is how many nodes go into an estimate of work. That many are dear enough to spill.
const maxCosted = 256

// work returns the cost of the computing in one evaluation of a node, down to the spills that it reads.
func (r *round) work(n *expr.Node) (cost float64) {
	count := 0
	for _, below := range expr.Reachable([]*expr.Node{n}, func(below *expr.Node) bool {
		count++
		x := r.lowered[below]
		return below != n && (count > maxCosted || x != nil && x.IsSpill())
	}) {
		cost += workOf(below)
	}
	return cost
}

// costly are the functions that take about as long as reading their argument does. The others take an eighth of that.
var costly = []string{
	"exp", "expm1", "log", "log1p", "log2", "log10", "logaddexp", "power", "hypot", "remainder", "floor_divide",
	"sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh",
}

// workOf returns the cost of a node's own computing.
func workOf(n *expr.Node) float64 {
	elements, bytes := float64(n.Shape.Size()), float64(n.Bytes())
	switch op := n.Op.(type) {
	case expr.Map:
		if slices.Contains(costly, op.Function) {
			return bytes
		}
		return bytes / 8
	case expr.Where, expr.Cast, expr.Bound:
		return bytes / 8
	case expr.Normal, expr.Uniform, expr.Integers, expr.Permutation:
		return 8 * elements
	case expr.Sort, expr.Fourier, expr.GroupSort, expr.SearchSorted, expr.IsIn:
		return 32 * elements
	case expr.Take:
		return bytes + 16*float64(n.Inputs[1].Shape[0])
	case expr.Expand, expr.CumulativeSum, expr.Rolling:
		return bytes
	case expr.GroupCount, expr.GroupReduce:
		return 4 * float64(n.Inputs[0].Shape.Size())
	case expr.Filter:
		var taps float64
		for _, kernel := range n.Inputs[1:] {
			taps += float64(kernel.Shape.Size())
		}
		return bytes + elements*taps/2
	case expr.Zoom, expr.Label:
		return 16 * elements
	case expr.Reduce:
		return float64(n.Inputs[0].Bytes()) / 8
	case expr.MatMul:
		return elements * float64(n.Inputs[0].Shape[n.Rank()-1]) / 8
	}
	return 0
}

// size writes a cost for people.
func size(bytes float64) string { return humanize.IBytes(uint64(min(bytes, 1<<63))) }
