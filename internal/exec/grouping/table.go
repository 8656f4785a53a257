package grouping

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// table is the accumulators of a box of the result, in C order. Spare ones follow, which take the elements that are
// left out, so that no kernel has to look for those.
type table struct {
	grouped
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
	a := table{grouped: g, shape: shape, outer: shape[:g.axis].Size(), groups: shape[g.axis], inner: shape[g.axis+1:].Size()}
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

// wideRow is the length from which a row is folded by a call of its own, with no slots to work out.
const wideRow = 64

// fold adds dense elements, whose shape is the table's with a row for each of some places in the place of its groups. A
// place is a group, counted from the table's first, or the number of groups for a row that is left out.
func (a table) fold(places []uint32, elements []byte) {
	if a.inner >= wideRow {
		a.foldRows(places, elements)
		return
	}
	batch := int64(len(a.slots))
	for at, end := int64(0), a.outer*int64(len(places))*a.inner; at < end; at += batch {
		slots := a.slots[:min(batch, end-at)]
		if a.outer*a.inner == 1 {
			slots = places[at:][:len(slots)]
		} else {
			a.findSlots(slots, places, at)
		}
		a.add(a.acc, slots, a.widen(elements, at, len(slots)))
	}
}

func (a table) foldRows(places []uint32, elements []byte) {
	slots := a.slots[:min(int64(len(a.slots)), a.inner)]
	for i := range slots {
		slots[i] = uint32(i)
	}
	for row := range a.outer * int64(len(places)) {
		lane, place := row/int64(len(places)), int64(places[row%int64(len(places))])
		for at := int64(0); at < a.inner && place < a.groups; at += int64(len(slots)) {
			some, first := slots[:min(int64(len(slots)), a.inner-at)], (lane*a.groups+place)*a.inner+at
			a.add(a.acc[first*a.bytes():], some, a.widen(elements, row*a.inner+at, len(some)))
		}
	}
}

// widen returns count of some elements, from one of them on, in the type that the kernels take.
func (a table) widen(elements []byte, from int64, count int) []byte {
	narrow := elements[from*a.element.Size():][:int64(count)*a.element.Size()]
	if a.element == a.wide {
		return narrow
	}
	wide := a.widened[:int64(count)*a.wide.Size()]
	a.cast(wide, narrow)
	return wide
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
