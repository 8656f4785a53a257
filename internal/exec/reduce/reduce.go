// Package reduce holds the nodes that combine elements along axes: reductions and running sums. A
// long axis is cut into segments whose partial results are spilled and then combined in order, so a plan always gives
// the same bits.
package reduce

import (
	"cmp"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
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
	d := x.DType
	if d.Kind() == chunk.Complex {
		x = elementwise.Cast(b, x, chunk.Complex128)
	} else if d == chunk.Float16 || d == chunk.BFloat16 {
		x = elementwise.Cast(b, x, chunk.Float32)
	}
	f, shape := foldOf(kind, x.DType), slices.Clone(x.Shape)
	for _, axis := range axes {
		shape[axis] = 1
	}
	if x.Shape.Size() == 0 {
		x = b.Constant(f.result, shape, f.identity)
	} else {
		for x = partials(b, string(kind), f, x, axes, nil); !slices.Equal(x.Shape, shape); {
			x = partials(b, string(kind), cmp.Or(f.merge, f), b.Spill(x), axes, nil)
		}
	}
	switch kind {
	case ArgMin, ArgMax:
		return elementwise.Map(b, string(kind), elementwise.Each(func(f found[int64]) int64 { return f.position }), x)
	case Sum, RealSum, NaNSum, Count, Product:
		return x
	}
	return elementwise.Cast(b, x, d)
}

// partial is the fold of each segment of some axes.
type partial struct {
	*fold
	// segment is 0 for an axis that is kept.
	segment chunk.Shape
}

// partials folds segments of x, which are chosen to suit a task if segment is nil.
func partials(b *exec.Builder, name string, f *fold, x *exec.Node, axes []int, segment chunk.Shape) *exec.Node {
	if x = b.Bufferable(x); segment == nil {
		only := strided.Ones(x.Rank())
		for _, axis := range axes {
			only[axis] = x.Shape[axis]
		}
		least := strided.Cover(x.Grain, strided.Run(only, nil, leastFactor))
		segment = strided.Fit(x.Shape, least, max(b.Portion(x, min(segmentBytes, 4*int64(b.Budget))), least.Size()))
	}
	p, shape, grain := partial{f, make(chunk.Shape, x.Rank())}, slices.Clone(x.Shape), slices.Clone(x.Grain)
	for _, axis := range axes {
		p.segment[axis], shape[axis], grain[axis] = segment[axis], strided.CeilDiv(x.Shape[axis], segment[axis]), 1
	}
	return b.Add(exec.Node{Name: name, DType: f.result, Shape: shape, Grain: grain, Inputs: []*exec.Node{x}, Heavy: true, Buffered: true, Op: p})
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
