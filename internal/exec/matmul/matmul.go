// Package matmul holds the nodes behind matrix products.
//
// A task reads blocks of the operands in their own order and types, and package gemm multiplies them. Where the results
// are too few to share out, the inner axis is cut into segments, whose products are spilled and then summed in order.
package matmul

import (
	"math/bits"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// Product multiplies stacks of matrices of any types that have the same leading axes, and gives the result as type d.
func Product(b *exec.Builder, x, y *exec.Node, d chunk.DType) *exec.Node {
	return multiply(b, x, y, d, false)
}

// WrittenProduct is Product for a result that is all written anyway, so that it may spill half as much to save work.
func WrittenProduct(b *exec.Builder, x, y *exec.Node, d chunk.DType) *exec.Node {
	return multiply(b, x, y, d, true)
}

func multiply(b *exec.Builder, x, y *exec.Node, d chunk.DType, written bool) *exec.Node {
	rank := x.Rank()
	shape, inner := x.Shape.With(rank-1, y.Shape[rank-1]), x.Shape[rank-1]
	if inner == 0 || shape.Size() == 0 {
		return b.Constant(d, shape, make([]byte, d.Size()))
	}
	p := product{sums: sumType(b, x, y, d), inner: inner, segment: inner}
	inputs := p.operands(b, x, y)
	var result *exec.Node
	if side, ok := p.triangleSide(b, shape, written); ok {
		result = p.triangular(b, inputs, shape, side, d)
	} else {
		result = p.rectangular(b, inputs, shape, d)
	}
	return elementwise.Cast(b, result, d)
}

// sumType returns the type in which a product is accumulated.
func sumType(b *exec.Builder, x, y *exec.Node, d chunk.DType) chunk.DType {
	const exactBits = 53 // of an integer in a float64
	last := x.Rank() - 1
	hasVector := x.Shape[last-1] == 1 || y.Shape[last] == 1 // it waits on memory, so float32 would be no faster
	switch {
	case d.Kind() == chunk.Complex:
		return chunk.Complex128
	case d == chunk.Float32 && b.Float32Products && !hasVector:
		return chunk.Float32
	case d.Kind() == chunk.Float, 8*(x.Size()+y.Size())+int64(bits.Len64(uint64(x.Shape[last]))) <= exactBits:
		return chunk.Float64
	}
	return chunk.Int64
}

// product is the matrix products of segments of the inner axis: its shape is (segments, batch..., rows, columns).
type product struct {
	sums           chunk.DType
	inner, segment int64
	// innerFirst says of each input that its last axes are the inner one and its own, and not the other way round.
	innerFirst [2]bool
	// symmetric says that both operands are the same input.
	symmetric bool
}

// SharesWorkspace implements exec.Streamer.
func (product) SharesWorkspace() bool { return true }

func (p product) segments() int64 { return strided.CeilDiv(p.inner, p.segment) }

// partType returns the type of the segments' products, where their sum is wanted as type d.
func (p product) partType(d chunk.DType) chunk.DType {
	switch {
	case d.Kind() != chunk.Float && d.Kind() != chunk.Complex: // only an integer wraps as it narrows
		return chunk.Int64
	case p.segments() > 1:
		return p.sums
	}
	return d
}

// rectangular returns a product whose every element is computed.
func (p product) rectangular(b *exec.Builder, inputs []*exec.Node, shape chunk.Shape, d chunk.DType) *exec.Node {
	grain := p.grain(b, inputs, shape, p.partType(d))
	p.segment = p.segmentFor(b, inputs, shape, grain)
	parts := exec.Node{
		Name: "matmul", DType: p.partType(d), Shape: slices.Concat(chunk.Shape{p.segments()}, shape),
		Grain: slices.Concat(chunk.Shape{1}, grain), Inputs: inputs, Heavy: true, Op: p,
	}
	if p.segments() == 1 {
		return total(b, b.Add(parts))
	}
	return total(b, b.SpillTiles(parts, strided.Fit(parts.Grain, parts.Grain, b.Tile()/parts.DType.Size())))
}

// total returns the sum of the segments, which are the first axis.
func total(b *exec.Builder, parts *exec.Node) *exec.Node {
	if parts.Shape[0] > 1 {
		parts = reduce.Reduce(b, reduce.Sum, parts, []int{0})
	}
	return view.Affine(b, "", parts, nil, view.Dims(parts)[1:])
}

// terms returns the region of (batch..., rows, columns, inner axis) whose terms are summed in a region of the node.
func (p product) terms(r chunk.Region) chunk.Region {
	from := r[0].Start * p.segment
	length := min((r[0].Last()-r[0].Start)*p.segment, p.inner-from)
	length += min(p.segment, p.inner-from-length)
	return slices.Concat(r[1:], chunk.Region{chunk.Range(from, length)})
}

func (p product) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	terms := p.terms(r)
	need(n.Inputs[0], p.source(n.Inputs, 0, terms))
	if !p.onDiagonal(terms) {
		need(n.Inputs[1], p.source(n.Inputs, 1, terms))
	}
}

// termsPerByte is about how many terms are summed in the time that it takes to read a byte and pass it on.
const termsPerByte = 32

func (p product) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	p.Needs(n, r, need)
	exec.GuessArithmetic(need, volume(p.terms(r).Shape())/termsPerByte)
}

// volume is a shape's size where that may not fit an integer.
func volume(shape chunk.Shape) float64 {
	size := 1.0
	for _, length := range shape {
		size *= float64(length)
	}
	return size
}

func (p product) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	for i := range r[0].Count {
		if err := p.read(t, n, p.terms(r.With(0, r[0].Sub(i, 1))), dst.Range(0, i, 1).Replace(0)); err != nil {
			return err
		}
	}
	return nil
}
