package plan

import (
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/generate"
	"outcore/internal/exec/grouping"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/lookup"
	"outcore/internal/exec/sorting"
	"outcore/internal/exec/view"
	"outcore/internal/expr"
)

func init() {
	lowers(inConsumers, func(r *round, n *expr.Node, _ expr.OrderKey, x []*exec.Node) *exec.Node {
		return r.apply(n, elementwise.OrderKey(x[0].DType), x)
	})
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.SearchSorted, x []*exec.Node) *exec.Node {
		if op.Right {
			return r.search(n, kernel.NotAbove, x[0], x[1])
		}
		return r.search(n, kernel.Below, x[0], x[1])
	})
	lowers(inConsumers, func(r *round, n *expr.Node, op expr.IsIn, x []*exec.Node) *exec.Node {
		return r.isIn(n, op, x[0], x[1])
	})
	lowers(inConsumers, func(r *round, n *expr.Node, _ expr.Bin, x []*exec.Node) *exec.Node {
		return lookup.Bins(r.b, n.Name(), x[0], x[1])
	})
	lowers(inConsumers, func(r *round, n *expr.Node, _ expr.Interpolate, x []*exec.Node) *exec.Node {
		y, err := lookup.Interpolate(r.b, n.Name(), x[0], x[1], x[2])
		if err != nil {
			expr.Fail(err)
		}
		return y
	})
	lowers(inOwnPass, func(r *round, n *expr.Node, _ expr.CountTrue, _ []*exec.Node) *exec.Node {
		return r.bitmap(n.Inputs[0]).Count(r.b)
	})
	lowers(inOwnPass, func(r *round, n *expr.Node, op expr.Nonzero, _ []*exec.Node) *exec.Node {
		return r.bitmap(n.Inputs[0]).Positions(r.b, n.Name(), op.Total)
	})
	lowers(inConsumers, func(r *round, _ *expr.Node, op expr.Permutation, _ []*exec.Node) *exec.Node {
		return generate.Permutation(r.b, op.Count, op.Seed)
	})
}

// bitmap returns that of a mask. A CountTrue and the Nonzero after it share it, across rounds.
func (r *round) bitmap(mask *expr.Node) view.Bitmap {
	if _, made := r.bitmaps[mask]; !made {
		r.bitmaps[mask] = view.NewBitmap(r.b, r.lowered[mask])
	}
	return r.bitmaps[mask]
}

func (r *round) search(n *expr.Node, kind kernel.Search, table, keys *exec.Node) *exec.Node {
	found, err := lookup.Search(r.b, n.Name(), kind, table, keys)
	if err != nil {
		expr.Fail(err)
	}
	if !lookup.Fits(r.Budget, table.Bytes()) {
		r.b.Note(gather, true, "%v goes through an exchange, as a task cannot hold its table of %s", n, size(float64(table.Bytes())))
	}
	return found
}

// leastBitmapWords is the size of a bitmap that is worth making however few bits it has set.
const leastBitmapWords = 1 << 14

// isIn lowers a test of membership: to a bitmap of the members where they lie close together, or else to a search.
func (r *round) isIn(n *expr.Node, op expr.IsIn, members, keys *exec.Node) *exec.Node {
	words := int64(uint64(op.High-op.Low)/64 + 1)
	if words > max(leastBitmapWords, members.Shape[0], keys.Shape.Size()/16) || !lookup.Fits(r.Budget, 8*words) {
		return r.search(n, kernel.Member, sorting.Sort(r.b, members, 0, false), keys)
	}
	word := elementwise.Apply(r.b, "", elementwise.Each(func(key int64) int64 { return (key - op.Low) >> 6 }), members)
	bit := elementwise.Apply(r.b, "", elementwise.Each(func(key int64) int64 { return 1 << ((key - op.Low) & 63) }), members)
	bitmap, _ := grouping.Reduce(r.b, "bitmap", grouping.Fold{Kind: grouping.Or}, bit, grouping.Groups{Labels: word, Size: words})
	return lookup.Bits(r.b, n.Name(), bitmap, keys, op.Low)
}
