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
	"outcore/internal/exec/strided"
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
	axis int
	size int64
}

// Reduce folds each group of the elements of x. For a Count, x is nil. It also reports whether that takes an exchange.
func Reduce(b *exec.Builder, name string, f Fold, x *exec.Node, g Groups) (result *exec.Node, exchanged bool) {
	inputs := []*exec.Node{b.Cheap(g.Labels)}
	if x != nil {
		inputs = append(inputs, b.Cheap(x))
	}
	source := inputs[len(inputs)-1]
	op := grouped{f.folder(source.DType), g.Axis, g.Size}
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

// table is the accumulators of a box of the result, in C order. Spare ones follow, which take the elements that are
// left out, so that no kernel has to look for those.
type table struct {
	folder
	acc                  []byte
	shape                chunk.Shape
	outer, groups, inner int64

	// The buffers of a batch of elements.
	slots   []uint32
	widened []byte
}

// batchOf returns how many elements are folded at a time. Their buffers take a tenth of the workspace at most.
func batchOf(work int64) int64 { return max(min(4096, work/256), 1) }

// newTable takes a table from the workspace, and leaves the room that its caller reads into.
func (g grouped) newTable(t *exec.Task, shape chunk.Shape) table {
	a := table{folder: g.folder, shape: shape, outer: shape[:g.axis].Size(), groups: shape[g.axis], inner: shape[g.axis+1:].Size()}
	batch := batchOf(t.Work.Free())
	a.acc = t.Work.Take((shape.Size() + a.inner) * g.bytes())
	a.slots, a.widened = strided.As[uint32](t.Work.Take(4*batch)), t.Work.Take(g.wide.Size()*batch)
	for done := copy(a.acc, g.identity); done < len(a.acc); {
		done += copy(a.acc[done:], a.acc[:min(done, 384*len(g.identity))])
	}
	return a
}

// accumulators returns those of the box.
func (a table) accumulators() []byte { return a.acc[:a.shape.Size()*a.bytes()] }

// results finishes the table.
func (a table) results() strided.Array {
	if a.finish != nil {
		a.finish(a.accumulators())
	}
	return strided.Dense(a.acc[:a.shape.Size()*a.result.Size()], a.result.Size(), a.shape)
}

// fold adds dense elements of a type, whose shape is the table's with a row for each of some places in the place of
// its groups. A place is a group, counted from the table's first, or the number of groups for a row that is left out.
func (a table) fold(places []uint32, elements []byte, d chunk.DType) {
	cast, size, batch := convert.Cast(a.wide, d), d.Size(), int64(len(a.slots))
	for at, end := int64(0), a.outer*int64(len(places))*a.inner; at < end; at += batch {
		slots := a.slots[:min(batch, end-at)]
		if a.outer*a.inner == 1 {
			slots = places[at:][:len(slots)]
		} else {
			a.findSlots(slots, places, at)
		}
		var wide []byte
		if elements != nil {
			wide = elements[at*size:][:int64(len(slots))*size]
		}
		if elements != nil && d != a.wide {
			narrow := wide
			wide = a.widened[:int64(len(slots))*a.wide.Size()]
			cast(wide, narrow)
		}
		a.add(a.acc, slots, wide)
	}
}

// findSlots writes the slots of the elements that fold is given, from one of them on.
func (a table) findSlots(slots, places []uint32, at int64) {
	rows, inner, groups := int64(len(places)), uint32(a.inner), uint32(a.groups)
	lane, row, column := uint32(at/a.inner/rows), at/a.inner%rows, uint32(at%a.inner)
	for len(slots) > 0 {
		first := uint32(a.shape.Size())
		if place := places[row]; place < groups {
			first = (lane*groups + place) * inner
		}
		some := slots[:min(len(slots), int(inner-column))]
		for i := range some {
			some[i] = first + column + uint32(i)
		}
		slots, column = slots[len(some):], 0
		if row++; row == rows {
			lane, row = lane+1, 0
		}
	}
}

// placer writes the place of each label among some groups, and the number of those for a label that is not among them.
type placer func(places []uint32, labels []byte, groups chunk.Span)

var placers = map[chunk.DType]placer{
	chunk.Bool: place[uint8], chunk.Uint8: place[uint8], chunk.Uint16: place[uint16], chunk.Uint32: place[uint32], chunk.Uint64: place[int64],
	chunk.Int8: place[int8], chunk.Int16: place[int16], chunk.Int32: place[int32], chunk.Int64: place[int64],
}

func place[T uint8 | uint16 | uint32 | int8 | int16 | int32 | int64](places []uint32, labels []byte, groups chunk.Span) {
	first, count := uint64(groups.Start), uint64(groups.Count)
	for i, label := range strided.As[T](labels)[:len(places)] {
		places[i] = uint32(min(uint64(label)-first, count))
	}
}
