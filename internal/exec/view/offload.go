package view

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// lookup says where a view's elements are in a region of its input, as a table for each of the view's axes. An entry
// is a number of elements into that region in C order, or -1 or -2 for the constant before or after a padded axis.
type lookup func(r chunk.Region) (source chunk.Region, tables [][]int64)

// offload reads a view with a device's gather, if the task sends every kernel there. It reports false if the CPU is to
// do it after all, as it does where the source would be much larger than the result.
func offload(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array, fills []byte, find lookup) (bool, error) {
	op, x, mark := n.Op.(exec.Offloader), n.Inputs[0], t.Light.Mark()
	// The plan has left no room for this, so it takes little of what is there.
	room := min(t.Light.Free()/16/n.Size(), 1<<18)
	if !t.Offload.Wants(op, dst.Len()) || x.Heavy || room < 1024 {
		return false, nil
	}
	defer t.Light.Release(mark)
	for piece := range strided.Cells(r.Shape(), strided.Fit(r.Shape(), n.Grain, room)) {
		source, tables := find(r.Sub(piece))
		if t.Light.Release(mark); source == nil || source.Shape().Size() > room {
			return false, nil
		}
		src, err := t.Buffer(x, source)
		if err != nil {
			return true, err
		}
		var over bool
		err = exec.Produce(&t.Light, dst.Box(piece), func(elements []byte) (err error) {
			over, err = t.Offload.Try(op, int64(len(elements)), func(d exec.Device) (bool, error) {
				return d.Gather(elements, src.Data, n.Size(), piece.Shape(), slices.Concat(tables...), append(fills, make([]byte, 2*n.Size())...))
			})
			return err
		})
		if !over || err != nil {
			return over, err
		}
	}
	return true, nil
}

// alongAxis returns the lookup of a view that changes one axis, given the input's index for each of its own.
func alongAxis(axis int, index func(i int64) int64) lookup {
	return func(r chunk.Region) (chunk.Region, [][]int64) {
		indices := progression(r[axis].Start, r[axis].Step, r[axis].Count)
		for i := range indices {
			indices[i] = index(indices[i])
		}
		inside, span := slices.DeleteFunc(slices.Clone(indices), func(i int64) bool { return i < 0 }), chunk.Span{Step: 1}
		if slices.Sort(inside); len(inside) > 0 {
			span = chunk.Range(inside[0], inside[len(inside)-1]-inside[0]+1)
		}
		if span.Count > int64(len(slices.Compact(inside))) { // what lies between may not have been computed
			return nil, nil
		}
		source, tables := r.With(axis, span), make([][]int64, len(r))
		for other, a := range strided.Dense(nil, 1, source.Shape()).Axes {
			tables[other] = progression(0, a.Stride, r[other].Count)
		}
		for i, index := range indices {
			tables[axis][i] = min(index, 0) + max(index-span.Start, 0)*source[axis+1:].Shape().Size()
		}
		return source, tables
	}
}

func progression(start, step, count int64) []int64 {
	numbers := make([]int64, count)
	for i := range numbers {
		numbers[i] = start + int64(i)*step
	}
	return numbers
}

func (a affine) lookup(r chunk.Region) (chunk.Region, [][]int64) {
	hull, tables := a.hull(r), make([][]int64, len(r))
	for axis, step := range a.within(r, hull, strided.Dense(nil, 1, hull.Shape())).Axes {
		tables[axis] = progression(max(-step.Stride, 0)*(step.Len-1), step.Stride, step.Len)
	}
	return hull, tables
}

// oneRun reports whether a span is a plain slice of the input or one value, so that there is nothing to gather.
func (p pad) oneRun(s chunk.Span) bool {
	for run := range p.runs(s) {
		return run.count == s.Count
	}
	return true
}

// index returns the input's index for one of the padded axis, or -1 or -2.
func (p pad) index(i int64) int64 {
	for run := range p.runs(chunk.Range(i, 1)) {
		if p.inside(run) {
			return run.start
		}
	}
	return -1 - min(max(i-p.Before+1, 0), 1)
}

func (affine) Pays() bool { return false }
func (pad) Pays() bool    { return false }
func (repeat) Pays() bool { return false }
