// Package reduce holds the nodes that combine elements along axes: reductions, running sums and matrix products. A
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
	case Sum, RealSum, Product:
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
		segment = strided.Fit(x.Shape, least, max(min(segmentBytes, 4*int64(b.Budget))/x.Size(), least.Size()))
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

func (p partial) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, ones := n.Inputs[0], strided.Ones(len(r))
	piece := strided.Fit(p.choose(r.Shape(), p.segment), x.Grain, t.RoomFor(n, x.Grain, x.Size()+n.Size()))
	for box := range strided.Cells(r.Shape(), p.choose(piece, ones)) {
		source := p.source(x, r.Sub(box))
		err := exec.Produce(&t.Light, dst.Box(box), func(acc []byte) error {
			sums := strided.Dense(acc, n.Size(), box.Shape())
			strided.Fill(sums, p.identity)
			mark := t.Light.Mark()
			for part := range strided.Cells(source.Shape(), piece) {
				region := source.Sub(part)
				elements, err := t.Buffer(x, region)
				if t.Light.Release(mark); err != nil {
					return err
				}
				p.accumulate(sums.Broadcast(part.Shape()), elements, region)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// accumulate folds dense elements into accumulators that have a stride of 0 along the folded axes.
func (p partial) accumulate(acc, elements strided.Array, r chunk.Region) {
	type loop struct{ n, acc, elements, position int64 }
	var loops []loop
	var first int64
	for axis, a := range elements.Axes {
		l := loop{a.Len, acc.Axes[axis].Stride, a.Stride, 0}
		if p.segment[axis] > 0 {
			l.position, first = 1, r[axis].Start
		}
		if last := len(loops) - 1; last >= 0 && loops[last].position == l.position && l.n > 1 {
			loops[last] = loop{loops[last].n * l.n, l.acc, l.elements, l.position}
		} else if l.n > 1 {
			loops = append(loops, l)
		}
	}
	inner, kernel := loop{n: 1}, p.across
	if last := len(loops) - 1; last >= 0 {
		if inner, loops = loops[last], loops[:last]; inner.position == 1 {
			kernel = p.along
		}
	}
	var run func(loops []loop, to, from, position int64)
	run = func(loops []loop, to, from, position int64) {
		if len(loops) == 0 {
			kernel(acc.Data[to:], elements.Data[from:][:inner.n*elements.Size], position)
			return
		}
		for i, l := int64(0), loops[0]; i < l.n; i++ {
			run(loops[1:], to+i*l.acc, from+i*l.elements, position+i*l.position)
		}
	}
	run(loops, 0, 0, first)
}
