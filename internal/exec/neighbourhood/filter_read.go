package neighbourhood

import (
	"iter"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// A read is cut into pieces, which are as large as there is room for, so that little is read twice. A piece is cut into
// blocks, which are as small as their halos allow, so that they stay in cache.
//
// A block is one line of elements in C order, and a kernel is a list of distances along that line. No distance is
// negative, as a result is put where the first corner of its kernel lies. So each step can overwrite the block.

const (
	// blockBytes is the size of a block with a small halo, and blockHalos how many halos long a larger one is.
	blockBytes = 256 << 10
	blockHalos = 6
	// rowElements is about how many elements' time it takes to start copying a row.
	rowElements = 32
)

// block is room for a block.
type block struct {
	shape chunk.Shape
	// work holds the elements in the type that is computed in, and staging holds them in any other.
	work, staging []byte
	dtype         chunk.DType
}

func (f filter) newBlock(t *exec.Task, n *exec.Node, shape chunk.Shape) block {
	b := block{shape: shape, dtype: f.work, work: t.Work.Take(shape.Size() * f.work.Size())}
	b.staging = t.Work.Take(shape.Size() * max(n.Size(), n.Inputs[0].Size()))
	clear(b.work) // the gaps are computed on too, and what was there before might be slow to multiply
	clear(b.staging)
	return b
}

// aligned lengthens long rows, by at most an eighth, so that each starts a cache line.
func (f filter) aligned(shape chunk.Shape) chunk.Shape {
	last, line := len(shape)-1, exec.Align/f.work.Size()
	if shape[last] < 8*line {
		return shape
	}
	return shape.With(last, strided.CeilDiv(shape[last], line)*line)
}

// array returns a box at the start of the block's work or staging, as elements of a type.
func (b block) array(d chunk.DType, box chunk.Shape) strided.Array {
	data := b.staging
	if d == b.dtype {
		data = b.work
	}
	return strided.Dense(data, d.Size(), b.shape).Box(chunk.Whole(box))
}

// widen converts a box from staging to work, unless it is of the type computed in and so is there already.
func (b block) widen(from chunk.DType, box chunk.Shape) {
	if from != b.dtype {
		count := box[0] * b.shape[1:].Size()
		convert.Cast(b.dtype, from)(b.work[:count*b.dtype.Size()], b.staging[:count*from.Size()])
	}
}

// rounder returns a function that converts a run of work to a type, in staging, and back again if it is to be used.
func (b block) rounder(d chunk.DType, back bool) func(at, count int64) {
	if d == b.dtype {
		return func(int64, int64) {}
	}
	narrow, widen := convert.Cast(d, b.dtype), convert.Cast(b.dtype, d)
	return func(at, count int64) {
		wide, rounded := b.work[at*b.dtype.Size():][:count*b.dtype.Size()], b.staging[at*d.Size():][:count*d.Size()]
		if narrow(rounded, wide); back {
			widen(wide, rounded)
		}
	}
}

// fillOutside gives a step's constant to the elements of a box that lie beyond the edges of a tensor of some shape. The
// box starts at an index of the tensor, which may be negative.
func (b block) fillOutside(s Step, box chunk.Shape, start []int64, shape chunk.Shape) {
	if s.Mode != view.Constant {
		return
	}
	for axis, n := range box {
		before, after := min(max(-start[axis], 0), n), min(max(start[axis]+n-shape[axis], 0), n)
		if s.Kernel.Shape[axis] > 1 && before+after > 0 {
			elements, outside := b.array(b.dtype, box), convert.To(b.dtype, chunk.Float64, s.Outside)
			strided.Fill(elements.Range(axis, 0, before), outside)
			strided.Fill(elements.Range(axis, n-after, after), outside)
		}
	}
}

// extent returns the shape that a region of results takes up in a block. Along an axis with a halo that includes those
// that the region steps over, unless they are so many that each result is better computed alone.
func (f filter) extent(r chunk.Region) chunk.Shape {
	shape := r.Shape()
	for axis, s := range r {
		if halo := f.halo[axis]; halo > 0 && (s.Step-2*halo)*r[axis+1:].Shape().Size() > shortestRun {
			shape[axis] = 1
		} else if halo > 0 {
			shape[axis] = s.Last() - s.Start + 1
		}
	}
	return shape
}

// cells cuts a region into boxes whose extent is at most a cell.
func (f filter) cells(r chunk.Region, cell chunk.Shape) iter.Seq[chunk.Region] {
	counts := slices.Clone(cell)
	for axis, s := range r {
		if f.halo[axis] > 0 {
			counts[axis] = strided.CeilDiv(cell[axis], s.Step)
		}
	}
	return strided.Cells(r.Shape(), counts)
}

// places returns where a region of results lies among those that are computed for it.
func (f filter) places(r chunk.Region) chunk.Region {
	places := chunk.Whole(r.Shape())
	for axis, s := range r {
		if f.halo[axis] > 0 {
			places[axis].Step = s.Step
		}
	}
	return places
}

// blockCell returns the extent of the results of a block that has at most limit elements.
func (f filter) blockCell(extent, halo chunk.Shape, limit int64) chunk.Shape {
	wanted := max(blockSize(extent, halo, blockHalos), float64(blockBytes/f.work.Size()))
	overheads := readOverheads(halo, strided.Run(extent, nil, haloShare*rowElements*8/f.work.Size()))
	return Balanced(extent, halo, overheads, int64(min(wanted, float64(limit))))
}

func (f filter) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	if f.inParts {
		return f.readInParts(t, n, r, dst)
	}
	x, extent := n.Inputs[0], f.extent(r)
	cell := f.blockCell(extent, f.halo, (t.Work.Free()-buffers*exec.Align)/f.elementBytes(x.DType, n.DType))
	b := f.newBlock(t, n, f.aligned(plus(cell, f.halo)))
	passes := make([]pass, len(f.steps))
	for i, s := range f.steps {
		kernel, err := readKernel(t, n.Inputs[1+i])
		if err != nil {
			return err
		}
		if passes[i], err = s.compile(t, kernel, b, b.rounder(n.DType, i < len(f.steps)-1)); err != nil {
			return err
		}
	}
	pieceCell := Balanced(extent, f.halo, readOverheads(f.halo, x.Grain), min(t.Work.Free()/x.Size(), f.pieceSize(n)))
	buffer := t.Work.Take(plus(pieceCell, f.halo).Size() * x.Size())
	for box := range f.cells(r, pieceCell) {
		piece, results := r.Sub(box), dst.Box(box)
		elements, err := t.ReadDense(x, f.withHalo(piece), buffer)
		if err != nil {
			return err
		}
		places := f.places(piece)
		for box := range f.cells(piece, cell) {
			if err := t.Err(); err != nil {
				return err
			}
			f.compute(n, b, passes, piece.Sub(box), elements.Box(f.withHalo(places.Sub(box))), results.Box(box))
		}
	}
	return nil
}

// pieceSize returns the most elements that are worth reading at a time.
func (f filter) pieceSize(n *exec.Node) int64 {
	return max(2*plus(n.Grain, f.halo).Size(), pieceBytes/n.Inputs[0].Size())
}

// readKernel returns the elements of a kernel in C order.
func readKernel(t *exec.Task, kernel *exec.Node) ([]byte, error) {
	type key struct{ kernel *exec.Node }
	return exec.Remember(t, key{kernel}, func() ([]byte, error) {
		elements, err := t.ReadDense(kernel, chunk.Whole(kernel.Shape), make([]byte, kernel.Bytes()))
		return elements.Data, err
	})
}

// compute writes a region of results to dst, given its elements with their halo.
func (f filter) compute(n *exec.Node, b block, passes []pass, r chunk.Region, elements, dst strided.Array) {
	box, start := elements.Shape(), make([]int64, len(r))
	for axis, s := range r {
		start[axis] = s.Start - f.before[axis]
	}
	strided.Copy(b.array(n.Inputs[0].DType, box), elements)
	b.widen(n.Inputs[0].DType, box)
	for i, s := range f.steps {
		b.fillOutside(s, box, start, n.Shape)
		for axis, length := range s.Kernel.Shape {
			box[axis], start[axis] = box[axis]-length+1, start[axis]+s.Centre[axis]
		}
		passes[i](box)
	}
	strided.Copy(dst, b.array(n.DType, box).Box(f.places(r)))
}

// longestPart is the most elements of a kernel that readInParts takes at a time.
const longestPart = 4096

// readInParts goes through a large kernel in C order for each block of results, and reads what lies under each part.
func (f filter) readInParts(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	s, x, kernel := f.steps[0], n.Inputs[0], n.Inputs[1]
	limit := (t.Work.Free() - buffers*exec.Align) / f.elementBytes(x.DType, n.DType)
	part := strided.Fit(kernel.Shape, nil, min(longestPart, limit/16))
	halo := plus(part, slices.Repeat(chunk.Shape{-1}, len(part)))
	cell := f.blockCell(f.extent(r), halo, limit)
	b := f.newBlock(t, n, plus(cell, halo))
	results, weights := b, make([]byte, part.Size()*kernel.Size())
	results.work = t.Work.Take(int64(len(b.work)))

	for box := range f.cells(r, cell) {
		wanted := r.Sub(box)
		extent := f.withHalo(wanted).Shape()
		for axis := range extent {
			extent[axis] -= f.halo[axis]
		}
		sum := newAccumulator(s, results, b)
		for place := range strided.Cells(kernel.Shape, part) {
			under, start := slices.Clone(wanted), make([]int64, len(r))
			for axis, p := range place {
				if f.halo[axis] > 0 {
					under[axis] = chunk.Range(wanted[axis].Start+p.Start, extent[axis]+p.Count-1)
				}
				start[axis] = under[axis].Start - f.before[axis]
			}
			elements, err := t.ReadDense(kernel, place, weights)
			if err == nil {
				err = t.Read(x, under, b.array(x.DType, under.Shape()))
			}
			if err != nil {
				return err
			}
			b.widen(x.DType, under.Shape())
			b.fillOutside(s, under.Shape(), start, n.Shape)
			sum.add(elements.Data, place, extent)
		}
		if err := sum.check(); err != nil {
			return err
		}
		round := results.rounder(n.DType, false)
		for at, count := range b.runs(extent) {
			round(at, count)
		}
		strided.Copy(dst.Box(box), results.array(n.DType, extent).Box(f.places(wanted)))
	}
	return nil
}
