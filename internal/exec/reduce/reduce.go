// Package reduce holds the nodes that combine elements along axes: reductions and running sums. A
// long axis is cut into segments whose partial results are spilled and then combined in order, so a plan always gives
// the same bits.
package reduce

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

const (
	// segmentBytes is about how much of the input one task reduces.
	segmentBytes = 64 << 20
	// leastFactor is how many elements at least go into a partial result, if the axes have them.
	leastFactor = 256
)

// Reduce reduces some axes to a length of 1. The positions of ArgMin and ArgMax are along one axis. Complex numbers
// have only sums and products.
func Reduce(b *exec.Builder, kind Kind, x *exec.Node, axes []int) *exec.Node {
	r := New(b, kind, x, axes)
	if x.Shape.Size() == 0 {
		return r.finish(b, b.Constant(r.fold.Result, r.shape(), r.fold.Identity))
	}
	return r.finish(b, partials(b, string(kind), r.fold, r.x, axes, nil))
}

// Reduction is a reduction whose segments are not chosen yet.
type Reduction struct {
	kind  Kind
	fold  *folds.Fold
	x     *exec.Node // in a type that has folds
	dtype chunk.DType
	axes  []int
}

// New takes what Reduce does.
func New(b *exec.Builder, kind Kind, x *exec.Node, axes []int) Reduction {
	folded := Foldable(b, x)
	return Reduction{kind, folds.For(kind, folded.DType), folded, x.DType, axes}
}

func (r Reduction) shape() chunk.Shape {
	shape := slices.Clone(r.x.Shape)
	for _, axis := range r.axes {
		shape[axis] = 1
	}
	return shape
}

// Scanner returns what the reduction would need of a scan.
func (r Reduction) Scanner() exec.Scanner {
	least := leastSegment(r.x, r.axes)
	return exec.Scanner{Source: r.x, Least: least, Bytes: strided.CeilDiv(2*r.fold.Result.Size(), least.Size())}
}

// In returns the reduction's result, for which a stage of a scan folds each cell.
func (r Reduction) In(b *exec.Builder, scan *exec.Scan) *exec.Node {
	tile := slices.Clone(scan.Cell())
	for _, axis := range r.axes {
		tile[axis] = 1
	}
	return r.finish(b, scan.Spill(b, partials(b, string(r.kind), r.fold, r.x, r.axes, scan.Cell()), tile))
}

// finish folds partial results until one is left for each lane, and gives that its type.
func (r Reduction) finish(b *exec.Builder, x *exec.Node) *exec.Node {
	for !slices.Equal(x.Shape, r.shape()) {
		x = partials(b, string(r.kind), r.fold.Merge, b.Spill(x), r.axes, nil)
	}
	if r.kind == ArgMin || r.kind == ArgMax {
		return elementwise.Map(b, string(r.kind), elementwise.Each(func(f folds.Found) int64 { return f.Position }), x)
	}
	return Finish(b, r.kind, x, r.dtype)
}

// leastSegment returns the smallest box that is worth a partial result for each of its lanes.
func leastSegment(x *exec.Node, axes []int) chunk.Shape {
	only := strided.Ones(x.Rank())
	for _, axis := range axes {
		only[axis] = x.Shape[axis]
	}
	return strided.Run(only, nil, leastFactor)
}

// partial is the fold of each segment of some axes.
type partial struct {
	fold *folds.Fold
	// segment is 0 for an axis that is kept.
	segment chunk.Shape
}

// partials folds segments of x, which are chosen to suit a task if segment is nil.
func partials(b *exec.Builder, name string, f *folds.Fold, x *exec.Node, axes []int, segment chunk.Shape) *exec.Node {
	if x = b.Bufferable(x); segment == nil {
		least := strided.Cover(x.Grain, leastSegment(x, axes))
		segment = strided.Fit(x.Shape, least, max(b.Portion(x, min(segmentBytes, 4*int64(b.Budget))), least.Size()))
	}
	p, shape, grain := partial{f, make(chunk.Shape, x.Rank())}, slices.Clone(x.Shape), slices.Clone(x.Grain)
	for _, axis := range axes {
		p.segment[axis], shape[axis], grain[axis] = segment[axis], strided.CeilDiv(x.Shape[axis], segment[axis]), 1
	}
	return b.Add(exec.Node{Name: name, DType: f.Result, Shape: shape, Grain: grain, Inputs: []*exec.Node{x}, Heavy: true, Buffered: true, Op: p})
}

func (p partial) source(x *exec.Node, r chunk.Region) chunk.Region {
	r = slices.Clone(r)
	for axis, length := range p.segment {
		if from := r[axis].Start * length; length > 0 {
			r[axis] = chunk.Range(from, min((r[axis].Last()-r[axis].Start+1)*length, x.Shape[axis]-from))
		}
	}
	return r
}

func (p partial) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], p.source(n.Inputs[0], r))
}

// Access implements exec.Reorderer: a few lanes are folded to their ends before the next.
func (p partial) Access(n *exec.Node) exec.Access {
	folding := false
	for axis, length := range p.segment {
		if folding && length == 0 && n.Shape[axis] > 1 {
			return exec.InBoxes
		}
		folding = folding || length > 1
	}
	return exec.InOrder
}

// choose returns the lengths of kept for the axes that are kept, and those of folded for the others.
func (p partial) choose(kept, folded chunk.Shape) chunk.Shape {
	shape := slices.Clone(kept)
	for axis, length := range p.segment {
		if length > 0 {
			shape[axis] = folded[axis]
		}
	}
	return shape
}
