// Package matmul holds the node behind matrix products.
package matmul

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// product is the matrix products of segments of the inner axis: its shape is (segments, batch..., rows, columns).
type product struct {
	segment int64
	// multiply adds the product of an m by k and a k by n matrix to c.
	multiply func(c, a, b []byte, m, n, k int)
}

// blockSide is the side of the blocks that are multiplied, where the workspace allows.
const blockSide = 1024

const (
	// segmentBytes is about how much of the operands one task multiplies.
	segmentBytes = 64 << 20
	// leastFactor is the shortest segment of the inner axis.
	leastFactor = 256
)

// Product multiplies stacks of matrices of any types that have the same leading axes, and gives the result as type d.
func Product(b *exec.Builder, x, y *exec.Node, d chunk.DType) *exec.Node {
	wide := chunk.Int64
	switch d.Kind() {
	case chunk.Float:
		wide = chunk.Float64
	case chunk.Complex:
		wide = chunk.Complex128
	}
	return elementwise.Cast(b, multiply(b, elementwise.Cast(b, b.Cheap(x), wide), elementwise.Cast(b, b.Cheap(y), wide)), d)
}

// multiply takes operands that are both int64, float64 or complex128.
func multiply(b *exec.Builder, x, y *exec.Node) *exec.Node {
	rank := x.Rank()
	shape, inner := x.Shape.With(rank-1, y.Shape[rank-1]), x.Shape[rank-1]
	if inner == 0 || shape.Size() == 0 {
		return b.Constant(x.DType, shape, make([]byte, x.Size()))
	}
	p := product{inner, map[chunk.DType]func(c, a, b []byte, m, n, k int){
		chunk.Int64: multiplyIntegers, chunk.Float64: multiplyFloats, chunk.Complex128: multiplyComplex,
	}[x.DType]}
	side := min(blockSide, int64(math.Sqrt(float64(b.Tile()/x.Size()))))
	if shape.Size() <= side*side { // too few results to share out, so share out the inner axis
		p.segment = min(max(min(segmentBytes, 4*int64(b.Budget))/x.Size()/(shape[rank-2]+shape[rank-1]), leastFactor), inner)
	}
	parts := b.Add(exec.Node{
		Name: "matmul", DType: x.DType, Shape: slices.Concat(chunk.Shape{strided.CeilDiv(inner, p.segment)}, shape),
		Grain: append(strided.Ones(rank-1), side, side), Inputs: []*exec.Node{b.Cheap(x), b.Cheap(y)}, Heavy: true, Op: p,
	})
	if parts.Shape[0] > 1 {
		parts = reduce.Reduce(b, reduce.Sum, b.Spill(parts), []int{0})
	}
	return view.Affine(b, "", parts, nil, view.Dims(parts)[1:])
}

// operands returns the regions of the inputs for a region of the result and a span of the inner axis.
func operands(r chunk.Region, inner chunk.Span) (left, right chunk.Region) {
	return r[1:].With(len(r)-2, inner), r[1:].With(len(r)-3, inner)
}

func (p product) inner(n *exec.Node, segments chunk.Span) chunk.Span {
	from := segments.Start * p.segment
	return chunk.Range(from, min((segments.Last()+1)*p.segment, n.Inputs[0].Shape[n.Rank()-2])-from)
}

func (p product) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	left, right := operands(r, p.inner(n, r[0]))
	need(n.Inputs[0], left)
	need(n.Inputs[1], right)
}

func (p product) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	shape, rank := r.Shape(), len(r)
	room := min((t.Work.Free()-3*exec.Align)/3/n.Size(), blockSide*blockSide)
	block := strided.Fit(shape[rank-2:], n.Grain[rank-2:], room)
	depth := min(room/slices.Max(block), p.segment)
	batch := strided.Fit(shape[1:rank-2], nil, room/max(block.Size(), depth*slices.Max(block)))
	for box := range strided.Cells(shape, slices.Concat(chunk.Shape{1}, batch, block)) {
		err := exec.Produce(&t.Work, dst.Box(box), func(sums []byte) error { return p.readBlock(t, n, r.Sub(box), depth, sums) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (p product) readBlock(t *exec.Task, n *exec.Node, r chunk.Region, depth int64, sums []byte) error {
	defer t.Work.Release(t.Work.Mark())
	rows, columns, count, inner := r[len(r)-2].Count, r[len(r)-1].Count, r[:len(r)-2].Shape().Size(), p.inner(n, r[0])
	a, b := t.Work.Take(count*rows*depth*n.Size()), t.Work.Take(count*depth*columns*n.Size())
	clear(sums)
	for at := int64(0); at < inner.Count; at += depth {
		k := min(depth, inner.Count-at)
		left, right := operands(r, inner.Sub(at, k))
		if _, err := t.ReadDense(n.Inputs[0], left, a); err != nil {
			return err
		}
		if _, err := t.ReadDense(n.Inputs[1], right, b); err != nil {
			return err
		}
		for i := range count {
			p.multiply(sums[i*rows*columns*n.Size():], a[i*rows*k*n.Size():], b[i*k*columns*n.Size():], int(rows), int(columns), int(k))
		}
	}
	return nil
}

// Gonum skips a zero on the left, so it would lose the NaN that zero times an infinity or a NaN on the right makes.
// Blocks that hold one take the plain loop.

func multiplyFloats(c, a, b []byte, m, n, k int) {
	sums, left, right := strided.As[float64](c), strided.As[float64](a), strided.As[float64](b)
	switch {
	case n == 1:
		gonum.Implementation{}.Dgemv(blas.NoTrans, m, k, 1, left, k, right, 1, 1, sums, 1)
	case finite(right[:k*n]):
		gonum.Implementation{}.Dgemm(blas.NoTrans, blas.NoTrans, m, n, k, 1, left, k, right, n, 1, sums, n)
	default:
		multiplyPlainly(sums, left, right, m, n, k)
	}
}

func multiplyComplex(c, a, b []byte, m, n, k int) {
	sums, left, right := strided.As[complex128](c), strided.As[complex128](a), strided.As[complex128](b)
	if finite(strided.As[float64](b)[:2*k*n]) {
		gonum.Implementation{}.Zgemm(blas.NoTrans, blas.NoTrans, m, n, k, 1, left, k, right, n, 1, sums, n)
	} else {
		multiplyPlainly(sums, left, right, m, n, k)
	}
}

func finite(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return math.IsNaN(x * 0) })
}

func multiplyIntegers(c, a, b []byte, m, n, k int) {
	multiplyPlainly(strided.As[int64](c), strided.As[int64](a), strided.As[int64](b), m, n, k)
}

func multiplyPlainly[T int64 | float64 | complex128](c, a, b []T, m, n, k int) {
	for i := range m {
		row := c[i*n:][:n]
		for l, x := range a[i*k:][:k] {
			for j, y := range b[l*n:][:n] {
				row[j] += x * y
			}
		}
	}
}
