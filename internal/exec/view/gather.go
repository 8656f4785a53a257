package view

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// indexBatch is how many indices are worked out at a time.
const indexBatch = 8192

// gather reads, for the buffered node n, the elements of x at indices along an axis and in r along the others. The
// indices never fall. Those that lie close together are read as one window.
func gather(t *exec.Task, n, x *exec.Node, r chunk.Region, axis int, indices []int64, dst strided.Array) error {
	room, shape := t.Room(n, 2*x.Size()), r.Shape()
	shape[axis] = min(max(int64(len(indices)), indices[len(indices)-1]-indices[0]+1), room)
	cell := strided.Fit(shape, x.Grain, room)
	for box := range strided.Cells(shape.With(axis, 1), cell) {
		sub, row := r.Sub(box), box[axis+1:].Shape().Size()
		for from, to := 0, 1; from < len(indices); from, to = to, to+1 {
			for to < len(indices) && int64(to-from) < cell[axis] && indices[to]-indices[from] < cell[axis] &&
				(indices[to]-indices[to-1]-1)*row <= gap {
				to++
			}
			sub[axis] = chunk.Range(indices[from], indices[to-1]-indices[from]+1)
			places := dst.Box(box.With(axis, chunk.Range(int64(from), int64(to-from))))
			if err := gatherWindow(t, x, sub, axis, indices[from:to], places); err != nil {
				return err
			}
		}
	}
	return nil
}

func gatherWindow(t *exec.Task, x *exec.Node, window chunk.Region, axis int, indices []int64, dst strided.Array) error {
	if isRange(indices, window[axis]) {
		return t.Read(x, window, dst)
	}
	defer t.Light.Release(t.Light.Mark())
	src, err := t.Buffer(x, window)
	if err == nil {
		pickRows(t, dst, src, axis, indices, window[axis].Start)
	}
	return err
}

// isRange reports whether some indices are those of a span, in order.
func isRange(indices []int64, s chunk.Span) bool {
	for i, index := range indices {
		if index != s.At(int64(i)) {
			return false
		}
	}
	return int64(len(indices)) == s.Count
}

// pickRows copies the elements of a dense array at some indices along an axis, which count from base.
func pickRows(t *exec.Task, dst, src strided.Array, axis int, indices []int64, base int64) {
	_ = exec.Produce(&t.Light, dst, func(elements []byte) error {
		row := src.Axes[axis].Stride
		for i := range src.Shape()[:axis].Size() {
			strided.Take(elements[i*int64(len(indices))*row:], src.Data[i*src.Axes[axis].Len*row:], row, indices, base)
		}
		return nil
	})
}

// gatherBy is gather with a function that gives the index in x of each of r's indices along the axis.
func gatherBy(t *exec.Task, n, x *exec.Node, r chunk.Region, axis int, dst strided.Array, source func(indices []int64) error) error {
	s := r[axis]
	batch := make([]int64, min(s.Count, indexBatch))
	for at := int64(0); at < s.Count; at += indexBatch {
		indices := batch[:min(indexBatch, s.Count-at)]
		for i := range indices {
			indices[i] = s.At(at + int64(i))
		}
		if err := source(indices); err != nil {
			return err
		}
		if err := gather(t, n, x, r, axis, indices, dst.Range(axis, at, int64(len(indices)))); err != nil {
			return err
		}
	}
	return nil
}
