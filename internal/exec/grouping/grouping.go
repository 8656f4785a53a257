// Package grouping holds the nodes that fold the elements of each group, where a label says which group an element is
// in. They stand behind groupby, bincount and histograms.
//
// If an accumulator for every group fits a task, the input is scanned once (scan.go). Otherwise its rows go through an
// exchange whose buckets are ranges of groups (buckets.go). Either way a group's elements are folded in their order.
package grouping

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
)

// Groups says how the elements of a tensor are grouped.
type Groups struct {
	// Labels are integers, with the shape of the tensor's axes from Axis on. In the result one axis of length Size stands
	// in the place of those. A label that is negative, or not below Size, is left out.
	Labels *exec.Node
	Axis   int
	Size   int64
}

// grouped is what the nodes of one fold have in common. The first of their inputs that they fold are the labels, and
// then the elements, which a Count lacks.
type grouped struct {
	folder
	element chunk.DType
	cast    convert.Func // of elements to the folder's wide type
	axis    int
	size    int64
}

// Reduce folds each group of the elements of x. For a Count, x is nil. It also reports whether that takes an exchange.
func Reduce(b *exec.Builder, name string, f Fold, x *exec.Node, g Groups) (result *exec.Node, exchanged bool) {
	inputs := []*exec.Node{b.SpillIfHeavy(g.Labels)}
	if x != nil {
		inputs = append(inputs, b.SpillIfHeavy(x))
	}
	source := inputs[len(inputs)-1]
	op := grouped{folder: f.folder(source.DType), element: source.DType, axis: g.Axis, size: g.Size}
	op.cast = convert.Cast(op.wide, op.element)
	if source.Shape.Size() == 0 {
		return op.empty(b, replaced(source.Shape, g.Axis, g.Labels.Rank(), g.Size)), false
	}
	if lanes, fits := op.scannedLanes(b, inputs); fits {
		return op.scanned(b, name, inputs, lanes), false
	}
	return op.exchanged(b, name, inputs), true
}

// empty returns the results of groups without elements.
func (g grouped) empty(b *exec.Builder, shape chunk.Shape) *exec.Node {
	result := slices.Clone(g.identity)
	if g.finish != nil {
		g.finish(result)
	}
	return b.Constant(g.result, shape, result[:g.result.Size()])
}

// replaced returns a shape or a region with others in the place of count of its axes.
func replaced[S ~[]E, E any](axes S, first, count int, others ...E) S {
	return slices.Concat(axes[:first], others, axes[first+count:])
}

// covering returns all the indices from the first of a span to its last.
func covering(s chunk.Span) chunk.Span { return chunk.Range(s.Start, s.Last()-s.Start+1) }

// tableRoom returns the most bytes that a task's accumulators take. A larger table would miss the cache at every element.
func tableRoom(b exec.Budget) int64 { return min(b.Work()/2, 32<<20) }

// cachedTable is the size of a table that stays in the second level of cache.
const cachedTable = 512 << 10
