package exec

import (
	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// InShortReads is for a reader that wants boxes which cover want, and can hold limit elements. Where the grain of x does
// not fit in such a box, it returns the box in which x is still cheaper to read than to shuffle, if there is one.
func (b *Builder) InShortReads(x *Node, want chunk.Shape, limit int64) (box chunk.Shape, found bool) {
	both := strided.Cover(x.Grain, want)
	if x.Heavy || x.Shape.Size() == 0 || want.Size() > limit || both.Size()/2 <= limit || both.Size() == x.Grain.Size() {
		return nil, false
	}
	box = strided.Fit(both, want, limit)
	if !x.hasShortReads(box) || !x.readsOnly(func(in *input) bool { return !in.packed }) {
		return nil, false
	}
	read, made := b.touched(x, chunk.Whole(box)) // with the gaps that are read through
	return box, read+made <= 1.5*float64(box.Size()*x.Size())
}

// hasShortReads reports whether a box has enough of a node's grain for its reads to be worth their system calls.
func (n *Node) hasShortReads(box chunk.Shape) bool {
	var inBox int64 = 1
	for axis, length := range n.Grain {
		inBox *= min(length, box[axis])
	}
	return inBox*n.Size() >= shortReadBytes && inBox*runBytes >= n.Grain.Size()*shortReadBytes
}

// readsOnly reports whether all that a node reads from disk are inputs of some kind.
func (n *Node) readsOnly(suits func(*input) bool) bool {
	only := true
	n.Visit(func(leaf *Node) {
		if _, kept := leaf.keptIn(); kept {
			in, isInput := leaf.Op.(*input)
			only = only && isInput && suits(in)
		}
	})
	return only
}
