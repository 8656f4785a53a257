package plan

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

// More costs, in the time that it takes to read a byte.
const (
	// seekCost is that of a read from a new place, beyond its bytes. It is also the page that a spill is checked by.
	seekCost = 4 << 10
	// sortCost is that of sorting an index with its batch, and requestCost that of sending it through an exchange.
	sortCost, requestCost = 64, 24
	// exchangeStages is how many stages a gather by exchange has.
	exchangeStages = 8
)

// take lowers a gather: to reads from where the rows lie, or to an exchange where those would cost more.
func (r *round) take(n *expr.Node, op expr.Take, x, indices *exec.Node) *exec.Node {
	known := view.Indices{Monotone: isMonotone(n.Inputs[1], maxMonotone), Spread: op.Spread}
	length, all := x.Shape[op.Axis], indices.Shape[0]
	fitsTask := x.Grain.With(op.Axis, length).Size() <= r.b.Light()/8/x.Size()
	if fitsTask || known.Monotone || !r.on(gather) {
		return view.Take(r.b, x, op.Axis, indices, known)
	}
	lanes, count := float64(x.Shape[:op.Axis].Size()), max(r.demands[n].wanted()*float64(all), 1)
	row := float64(x.Shape[op.Axis+1:].Size() * x.Size())
	whole := lanes * float64(length) * row

	batch := min(float64(view.TakenTogether(r.Budget, x, op.Axis)), count)
	reach := float64(known.Reach(length, int64(batch), all))
	direct := lanes * count * (min(reach*row/batch, row+seekCost) + sortCost)
	if part := float64(r.b.LargestPart(x)); part > 0 { // each read unpacks a part, unless all are first unpacked to a spill
		direct += min(lanes*count*part, (1+writeCost)*whole+lanes*count*seekCost)
	}

	g, possible := exchange.PlanGather(r.Budget, x, op.Axis, all)
	if !possible {
		r.b.Note(gather, false, "%v reads at random, as its input is too large for an exchange in tasks of this size", n)
		return view.Take(r.b, x, op.Axis, indices, known)
	}
	exchanged := whole + (1+writeCost)*float64(n.Bytes()) + requestCost*float64(all) + 2*seekCost*g.Fragments(x) + exchangeStages*stageCost*float64(r.Budget)
	if direct <= exchanged {
		r.b.Note(gather, false, "%v reads at random at a cost of %s, against %s for an exchange", n, size(direct), size(exchanged))
		return view.Take(r.b, x, op.Axis, indices, known)
	}
	r.b.Note(gather, true, "%v goes through an exchange at a cost of %s, against %s to read at random", n, size(exchanged), size(direct))
	return g.Take(r.b, x, indices)
}

// maxMonotone is how deep to look for the cause of an order.
const maxMonotone = 8

// isMonotone reports whether a node of one axis is known never to fall, or never to rise, looking some nodes deep.
func isMonotone(n *expr.Node, depth int) bool {
	if n.Rank() != 1 || depth == 0 {
		return false
	}
	switch op := n.Op.(type) {
	case expr.IntegerRange:
		return n.DType == chunk.Int64
	case expr.CumulativeSum:
		return n.Inputs[0].DType == chunk.Bool
	case expr.Nonzero:
		return true
	case expr.Sort:
		return !op.Positions
	case expr.TopK:
		return !op.Positions
	case expr.View, expr.Expand, expr.Repeat, expr.Bound:
		return isMonotone(n.Inputs[0], depth-1)
	case expr.Cast:
		return n.Size() == 8 && isMonotone(n.Inputs[0], depth-1)
	case expr.Map:
		if !slices.Contains([]string{"add", "subtract", "multiply", "floor_divide", "minimum", "maximum"}, op.Function) {
			return false
		}
		a, b := n.Inputs[0], n.Inputs[1]
		return b.Rank() == 0 && isMonotone(a, depth-1) || a.Rank() == 0 && op.Function != "floor_divide" && isMonotone(b, depth-1)
	}
	return false
}
