// Package neighbourhood holds the nodes whose every element is a function of the input's elements near it. A block of
// results is computed from one read of the same block with its halo.
package neighbourhood

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// rolling folds each window along an axis, by the method of van Herk, and of Gil and Werman. The axis is cut into
// blocks. A window is the end of the block in which it starts, then a core that all of that block's windows share, then
// the start of the block's worth of elements that follows the core. Ends and starts are running folds, so a result
// costs three steps however long the window, and nothing is ever subtracted.
//
// If a window fits a buffer, it is as long as a block and has no core. Otherwise the inputs after the first hold parts
// of each block's core. Blocks count from the start of the axis, so a result has the same bits in any read.
type rolling struct {
	fold          *folds.Fold
	axis          int
	window, block int64
}

const (
	// A block of shortestBlock is taken to fit any buffer. One above longestBlock would leave the cache.
	shortestBlock = 16
	longestBlock  = 4096
	// haloShare is how many blocks are read together where they fit, so that the halo is a small part of a read.
	haloShare = 8
	// leastColumns is how many blocks of all lanes it takes to fill the vectors.
	leastColumns = 32
)

// Rolling reduces each window of consecutive elements along an axis, which is thus shortened by window-1. The window is
// from 1 to the axis's length. The kind is any but Product, ArgMin and ArgMax, and the type is the one that Reduce gives.
func Rolling(b *exec.Builder, kind reduce.Kind, x *exec.Node, axis int, window int64) *exec.Node {
	d := x.DType
	x = reduce.Foldable(b, b.SpillIfHeavy(x))
	op := rolling{folds.For(kind, x.DType), axis, window, window}
	n := exec.Node{
		Name: "rolling " + string(kind), DType: op.fold.Result, Shape: x.Shape.With(axis, x.Shape[axis]-window+1),
		Inputs: []*exec.Node{x}, Buffered: true,
	}
	across := x.Grain.With(axis, 1).Size()
	rows := b.Light() / 4 / (across * max(x.Size(), n.Size())) // the length of a grain that any reader can buffer
	longest := max(min(rows/2, b.Light()/64/(3*(x.Size()+n.Size())), longestBlock), shortestBlock)
	if window > longest && n.Shape.Size() > 0 {
		op.block = blockWithLeastRemainder(window, longest/2)
		n.Inputs = append(n.Inputs, op.cores(b, kind, x, strided.CeilDiv(n.Shape[axis], op.block))...)
	}
	blocks := max(min(max(haloShare, leastColumns/across), rows/op.block), strided.CeilDiv(x.Grain[axis], op.block))
	n.Grain, n.Op = x.Grain.With(axis, blocks*op.block), op
	return reduce.Finish(b, kind, b.Add(n), d)
}

// blockWithLeastRemainder returns the length, from half of most up to most, that comes nearest to dividing a window.
func blockWithLeastRemainder(window, most int64) int64 {
	best := most
	for block := most; block >= most/2; block-- {
		if window%block < window%best {
			best = block
		}
	}
	return best
}

// cores returns the folds that make up the core of each of some blocks: of the whole blocks in it, which is a shorter
// rolling window over their totals, and of the elements that remain.
func (o rolling) cores(b *exec.Builder, kind reduce.Kind, x *exec.Node, blocks int64) (parts []*exec.Node) {
	// stretches folds length elements from the start of each of count blocks.
	stretches := func(first, count, length int64) *exec.Node {
		origin, dims := make([]int64, x.Rank()), view.Dims(x)
		origin[o.axis] = first * o.block
		dims = slices.Replace(dims, o.axis, o.axis+1, view.Dim{Len: count, From: o.axis, Step: o.block}, view.Dim{Len: length, From: o.axis, Step: 1})
		folded := reduce.Reduce(b, kind, view.Affine(b, "", x, origin, dims), []int{o.axis + 1})
		return b.Spill(view.Affine(b, "", folded, nil, slices.Delete(view.Dims(folded), o.axis+1, o.axis+2)))
	}
	whole, remainder := o.window/o.block-1, o.window%o.block
	parts = append(parts, b.Spill(Rolling(b, o.fold.Merge.Kind, stretches(1, blocks+whole-1, o.block), o.axis, whole)))
	if remainder > 0 {
		parts = append(parts, stretches(whole+1, blocks, remainder))
	}
	return parts
}

// blocksOf returns the blocks that the indices of a span lie in.
func (o rolling) blocksOf(s chunk.Span) chunk.Span {
	return chunk.Range(s.Start/o.block, s.Last()/o.block-s.Start/o.block+1)
}

// sources returns the elements that the windows which start in a span need: those of their first blocks, and those
// after their cores. Without a core the first are all of them.
func (o rolling) sources(s chunk.Span) (heads, tails chunk.Span) {
	blocks, end := o.blocksOf(s), s.Last()+o.window
	if o.block == o.window {
		return chunk.Range(s.Start, end-s.Start), chunk.Range(end, 0)
	}
	tail := blocks.Start*o.block + o.window
	return chunk.Range(s.Start, (blocks.Last()+1)*o.block-s.Start), chunk.Range(tail, end-tail)
}

func (o rolling) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	heads, tails := o.sources(r[o.axis])
	need(n.Inputs[0], r.With(o.axis, heads))
	if tails.Count > 0 {
		need(n.Inputs[0], r.With(o.axis, tails))
	}
	for _, core := range n.Inputs[1:] {
		need(core, r.With(o.axis, o.blocksOf(r[o.axis])))
	}
}
