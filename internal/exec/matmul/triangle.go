package matmul

import (
	"slices"
	"sort"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/strided"
)

// A symmetric product that is too large for one task is cut into square blocks. Only those on and below the diagonal are
// computed, and they are spilled, so that the others can be read from them.

const (
	// mostBlocks is the most blocks along a side of a triangle.
	mostBlocks = 1 << 12
	// leastInner is the shortest inner axis at which a result takes well longer to compute than to spill and read.
	leastInner = 512
)

// triangleSide returns the side of the blocks, if a product is computed as a triangle of them. One that is much larger
// than its operand is not, unless it is written anyway: its reader may need no room for it at all.
func (p product) triangleSide(b *exec.Builder, shape chunk.Shape, written bool) (int64, bool) {
	length, most := shape[len(shape)-1], squareRoot(p.area(b, p.sums))
	count := strided.CeilDiv(length, min(most, leastSplit))
	count += count % 2 // those on the diagonal are half the work, and make up whole ones in pairs
	pays := length/2 <= p.inner || written && p.inner >= leastInner
	return strided.CeilDiv(length, count), p.symmetric && length > most && pays && count <= mostBlocks
}

// triangle is the blocks of a product that are not above its diagonal, row by row. Its shape is (segments, batch...,
// blocks, side, side), and a task computes one block. Those at the edge are filled up with zeros.
type triangle struct {
	product      product
	length, side int64
}

// blockAt returns the number of the block in some row and column of blocks.
func blockAt(row, column int64) int64 { return row*(row+1)/2 + column }

func (p product) triangular(b *exec.Builder, inputs []*exec.Node, shape chunk.Shape, side int64, d chunk.DType) *exec.Node {
	batch, length := len(shape)-2, shape[len(shape)-1]
	grain := append(strided.Ones(batch), side, side)
	p.segment = p.segmentFor(b, inputs, shape, grain)
	blocks := total(b, b.SpillTiles(exec.Node{
		Name: "matmul", DType: p.partType(d), Inputs: inputs, Op: triangle{p, length, side},
		Shape: slices.Concat(chunk.Shape{p.segments()}, shape[:batch], chunk.Shape{blockAt(strided.CeilDiv(length, side), 0), side, side}),
	}, slices.Concat(chunk.Shape{1, 1}, grain)))
	if blocks.Heavy {
		blocks = b.Spill(elementwise.Cast(b, blocks, d))
	}
	return b.Add(exec.Node{Name: "mirror", DType: blocks.DType, Shape: shape, Grain: grain, Inputs: []*exec.Node{blocks}, Op: mirror{side}})
}

// region returns the region of the whole product that a region of the triangle stands for.
func (g triangle) region(r chunk.Region) chunk.Region {
	lead, blocks := r[:len(r)-3], r[len(r)-3]
	if blocks.Count > 1 {
		return slices.Concat(lead, chunk.Whole(chunk.Shape{g.length, g.length}))
	}
	span := func(i int64) chunk.Span { return chunk.Range(i*g.side, min(g.side, g.length-i*g.side)) }
	row := int64(sort.Search(2*mostBlocks, func(row int) bool { return blockAt(int64(row)+1, 0) > blocks.Start }))
	return slices.Concat(lead, chunk.Region{span(row), span(blocks.Start - blockAt(row, 0))})
}

func (g triangle) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	g.product.Needs(n, g.region(r), need)
}
func (g triangle) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	g.product.Guess(n, g.region(r), need)
}

func (g triangle) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	region := g.region(r)
	if region.Shape().Size() < dst.Len() {
		clear(dst.Data)
	}
	return g.product.Read(t, n, region, dst.Replace(len(r)-3).Box(chunk.Whole(region.Shape())))
}

// mirror is the whole product, of which its input has the blocks of a triangle.
type mirror struct{ side int64 }

// sources calls do with each region of the input that a region reads, its place in that region, and whether it is
// transposed there.
func (m mirror) sources(n *exec.Node, r chunk.Region, do func(source, place chunk.Region, above bool) error) error {
	batch := len(r) - 2
	for o := range (chunk.Grid{Shape: n.Shape[batch:], Cell: chunk.Shape{m.side, m.side}}).Overlaps(r[batch:]) {
		count := strided.CeilDiv(n.Shape[batch], m.side)
		row, column, inBlock := o.Cell/count, o.Cell%count, slices.Clone(o.InCell)
		if column > row {
			slices.Reverse(inBlock)
		}
		block := chunk.Range(blockAt(max(row, column), min(row, column)), 1)
		source := slices.Concat(r[:batch], chunk.Region{block}, inBlock)
		if err := do(source, slices.Concat(chunk.Whole(r[:batch].Shape()), o.InRegion), column > row); err != nil {
			return err
		}
	}
	return nil
}

func (m mirror) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	const fewBlocks = 64
	batch, blocks := len(r)-2, n.Inputs[0]
	crossed := func(s chunk.Span) int64 { return min(s.Count, s.Last()/m.side-s.Start/m.side+1) }
	if crossed(r[batch])*crossed(r[batch+1]) > fewBlocks {
		need(blocks, slices.Concat(r[:batch], chunk.Whole(blocks.Shape[batch:])))
		return
	}
	_ = m.sources(n, r, func(source, _ chunk.Region, _ bool) error {
		need(blocks, source)
		return nil
	})
}

func (m mirror) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	batch := len(r) - 2
	return m.sources(n, r, func(source, place chunk.Region, above bool) error {
		places := dst.Box(place)
		if above {
			places = transposed(places)
		}
		return t.Read(n.Inputs[0], source, places.Replace(batch, strided.Axis{Len: 1}, places.Axes[batch]))
	})
}
