package neighbourhood

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

const (
	// pieceBytes is how much is read at a time if the grain is smaller, and stripBytes how much is folded at a time.
	pieceBytes = 512 << 10
	stripBytes = 192 << 10
	// buffers is the most that a read takes from the arena.
	buffers = 8
)

func (o rolling) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	wanted, size := r[o.axis], n.Inputs[0].Size()
	room := t.RoomFor(n, chunk.Shape{t.Light.Free()}, 1) - buffers*exec.Align
	columnBytes := o.block * (size + 2*n.Size())
	columns := max(min(max(stripBytes/columnBytes, leastColumns), room/4/columnBytes), 1)

	// A piece is counted in blocks along the axis. Each takes room for a second block of elements and for its core.
	blockBytes := 2*o.block*size + 2*n.Size()
	if wanted.Step > 1 {
		blockBytes += o.block * n.Size()
	}
	grain := n.Grain.With(o.axis, strided.CeilDiv(n.Grain[o.axis], o.block)+1) // a read may start inside a block
	most := min((room-columns*columnBytes)/blockBytes, max(pieceBytes/(o.block*size), grain.Size()))
	piece := strided.Fit(r.Shape().With(o.axis, o.blocksOf(wanted).Count), grain, most)
	if wanted.Step > 2*o.block+strided.Gap/size {
		piece[o.axis] = 1
	}
	for lanes := range strided.Cells(r.Shape().With(o.axis, 1), piece) {
		for from := int64(0); from < wanted.Count; {
			to := wanted.Below((wanted.At(from)/o.block + piece[o.axis]) * o.block)
			box := lanes.With(o.axis, chunk.Range(from, to-from))
			if err := o.readPiece(t, n, r.Sub(box), columns, dst.Box(box)); err != nil {
				return err
			}
			from = to
		}
	}
	return nil
}

// operands are the elements of a piece. Their first axis is the place in a block, and the blocks take the place of the
// rolling axis among the others. Places outside the piece hold anything, and reach no result inside it.
type operands struct {
	heads, tails strided.Array
	cores        strided.Array // without the first axis, and without Data if there are none
}

func (o rolling) readPiece(t *exec.Task, n *exec.Node, r chunk.Region, columns int64, dst strided.Array) error {
	defer t.Light.Release(t.Light.Mark())
	wanted := r[o.axis]
	if dense := chunk.Range(wanted.Start, wanted.Last()-wanted.Start+1); dense.Count > wanted.Count {
		r = r.With(o.axis, dense)
		all := strided.Dense(t.Light.Take(r.Shape().Size()*n.Size()), n.Size(), r.Shape())
		err := o.readPiece(t, n, r, columns, all)
		strided.Copy(dst, all.Slice(o.axis, 0, wanted.Step, wanted.Count))
		return err
	}
	in, err := o.readOperands(t, n, r)
	if err != nil {
		return err
	}
	skipped, blocks := wanted.Start%o.block, o.blocksOf(wanted).Count
	results := o.byPlace(dst.Range(o.axis, -skipped, blocks*o.block), 0, blocks)
	grid := r.Shape().With(o.axis, blocks)
	cell := strided.Fit(grid, nil, columns)
	s := strip{
		elements: t.Light.Take(o.block * cell.Size() * in.heads.Size),
		ends:     t.Light.Take(o.block * cell.Size() * n.Size()),
		starts:   t.Light.Take(o.block * cell.Size() * n.Size()),
	}
	for box := range strided.Cells(grid, cell) {
		first := box[o.axis].Start * o.block
		region := slices.Concat(chunk.Region{chunk.Range(0, o.block)}, box)
		o.copyWindows(results.Box(region), o.foldStrip(s, in, region), skipped-first, skipped+wanted.Count-first)
	}
	return nil
}

// byPlace sees some blocks of an array, from an index along the axis on, with the place in a block as the first axis.
func (o rolling) byPlace(a strided.Array, from, blocks int64) strided.Array {
	place := strided.Axis{Len: o.block, Stride: a.Axes[o.axis].Stride}
	a = a.Slice(o.axis, from, o.block, blocks)
	a.Axes = slices.Insert(a.Axes, 0, place)
	return a
}

func (o rolling) readOperands(t *exec.Task, n *exec.Node, r chunk.Region) (in operands, err error) {
	x, blocks := n.Inputs[0], o.blocksOf(r[o.axis])
	heads, tails := o.sources(r[o.axis])
	tailsAt := o.block
	if o.block < o.window {
		tailsAt *= blocks.Count
	}
	shape := r.Shape().With(o.axis, tailsAt+blocks.Count*o.block)
	buffer := strided.Dense(t.Light.Take(shape.Size()*x.Size()), x.Size(), shape)
	in.heads, in.tails = o.byPlace(buffer, 0, blocks.Count), o.byPlace(buffer, tailsAt, blocks.Count)
	if err := t.Read(x, r.With(o.axis, heads), buffer.Range(o.axis, heads.Start%o.block, heads.Count)); err != nil {
		return in, err
	}
	if err := t.Read(x, r.With(o.axis, tails), buffer.Range(o.axis, tailsAt, tails.Count)); err != nil {
		return in, err
	}
	for i, core := range n.Inputs[1:] {
		part, err := t.Buffer(core, r.With(o.axis, blocks))
		if err != nil {
			return in, err
		}
		if i == 0 {
			in.cores = part
		} else {
			o.fold.Merge.Step(in.cores.Data, part.Data)
		}
	}
	return in, nil
}

// strip is room for a few blocks side by side, as the columns of matrices.
type strip struct{ elements, ends, starts []byte }

// foldStrip returns the fold of each window that starts in a region of the operands.
func (o rolling) foldStrip(s strip, in operands, region chunk.Region) strided.Array {
	shape, size := region.Shape(), o.fold.Result.Size()
	elements := strided.Dense(s.elements[:shape.Size()*in.heads.Size], in.heads.Size, shape)
	ends, starts := s.ends[:shape.Size()*size], s.starts[:shape.Size()*size]
	width := int64(len(ends)) / o.block
	core, acc := starts[:width], starts[int64(len(starts))-width:] // the last row of a scan is its accumulators

	strided.Copy(elements, in.heads.Box(region))
	o.fold.Reset(acc)
	o.fold.Scan(ends, acc, elements.Data, true)

	if in.cores.Data == nil {
		o.fold.Reset(core)
	} else {
		strided.Copy(strided.Dense(core, size, shape[1:]), in.cores.Box(region[1:]))
	}
	copy(acc, core)
	strided.Copy(elements, in.tails.Box(region))
	o.fold.Scan(starts[width:], acc, elements.Data[:(o.block-1)*elements.Axes[0].Stride], false)

	o.fold.Merge.Step(ends, starts)
	return strided.Dense(ends, size, shape)
}

// copyWindows copies the results from one index along the axis up to another, between arrays that byPlace describes.
func (o rolling) copyWindows(dst, src strided.Array, from, to int64) {
	axis := o.axis + 1
	for from, to = max(from, 0), min(to, src.Axes[axis].Len*o.block); from < to; {
		block, place := from/o.block, from%o.block
		blocks, places := int64(1), min(o.block-place, to-from)
		if places == o.block {
			blocks = (to - from) / o.block
		}
		strided.Copy(dst.Range(0, place, places).Range(axis, block, blocks), src.Range(0, place, places).Range(axis, block, blocks))
		from += blocks * places
	}
}
