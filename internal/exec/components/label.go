// Package components numbers the connected components of a mask, in the C order of their first elements.
//
// The mask is cut into blocks that overlap by one layer, so that any two neighbours share a block, and each block is
// labelled alone. A component that reaches a face which its block shares with another is open. Blocks are then merged
// in rows, level by level, until one box is left. A merge sees only the faces of its boxes and their open components.
//
// Two values travel up that tree and down again, each as the least over a component. The first is the place of its first
// element, which tells each block the components that begin in it. A running count of those gives them their labels,
// which are the second. The mask is read once.
package components

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/view"
)

// Labelling is the components of a mask.
type Labelling struct {
	// Labels has the mask's shape, and Count is an int64 of rank 0.
	Labels, Count *exec.Node
}

// Label finds the components of a mask that is not empty, and numbers them in int32 or int64. The structure has a length
// of 3 on each axis, and says which neighbours an element is connected to.
func Label(b *exec.Builder, mask, structure *exec.Node, d chunk.DType) (Labelling, error) {
	g, fits := newTiling(b.Budget, mask.Shape)
	if !fits {
		return Labelling{}, fmt.Errorf("labelling a tensor of %d axes does not fit a task; give each thread more --memory", mask.Rank())
	}
	blocks := spillRows(b, "label blocks", g.counts, g.rowBytes(), labeller{g}, b.SpillIfHeavy(mask), b.SpillIfHeavy(structure))
	tree := newTree(b, g.leaves(blocks))
	firsts := tree.least(b, "first elements", column{blocks, g.firstsAt()})

	beginnings := census{g, blocks, firsts}
	shape, tile := g.segmentTable()
	counts := b.SpillTiles(exec.Node{Name: "count components", DType: chunk.Int64, Shape: shape, Inputs: beginnings.nodes(), Op: counter{beginnings}}, tile)
	running := b.Spill(reduce.CumulativeSum(b, view.Flatten(b, counts), 0))
	totals := view.Reshape(b, running, shape)

	p := painter{tiling: g, blocks: blocks, totals: totals}
	inputs := []*exec.Node{blocks, totals}
	if firsts != nil {
		p.begun = spillRows(b, "number components", g.counts, 8*g.mostOpen(), numberer{beginnings, totals}, append(beginnings.nodes(), totals)...)
		p.labels = tree.least(b, "labels", column{p.begun, 0})
		inputs = slices.Concat(inputs, []*exec.Node{p.begun}, p.labels.nodes())
	}
	return Labelling{
		Labels: b.Add(exec.Node{Name: "label", DType: d, Shape: mask.Shape, Grain: g.cell, Inputs: inputs, Heavy: true, Op: p}),
		Count:  view.Affine(b, "", running, []int64{running.Shape[0] - 1}, nil),
	}, nil
}
