package grouping

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

const (
	// segmentBytes is about how much of the input one task folds.
	segmentBytes = 32 << 20
	// leastShrinking is how many times smaller than its segment a table is, at least.
	leastShrinking = 8
	// pieceElements is how much of the input is read at a time, unless its grain is more.
	pieceElements = 32 << 10
	// mostCuts is into how many parts the input's grain may be cut. Reading it that often costs less than an exchange.
	mostCuts = 4
)

// scannedLanes returns the box of the result that is folded at a time, with a length of 1 for the groups. It reports
// false if no box that is efficient to read has a table that fits.
func (g grouped) scannedLanes(b *exec.Builder, inputs []*exec.Node) (lanes chunk.Shape, fits bool) {
	x, rank := inputs[len(inputs)-1], inputs[0].Rank()
	shape, grain := replaced(x.Shape, g.axis, rank, 1), replaced(x.Grain, g.axis, rank, 1)
	most := min(tableRoom(b.Budget)/g.bytes()/(g.size+1), b.Work()/8/x.Size())
	if most*mostCuts < grain.Size() {
		return nil, false
	}
	wanted := min(cachedTable/g.bytes()/g.size, pieceElements/x.Grain[g.axis:g.axis+rank].Size())
	return strided.Fit(shape, grain, min(max(wanted, grain.Size()), most)), true
}

// scanned returns the result of one scan. Where that is too long for a task, each segment of the labels has a table of
// its own, and those are merged.
func (g grouped) scanned(b *exec.Builder, name string, inputs []*exec.Node, lanes chunk.Shape) *exec.Node {
	labels, x := inputs[0], inputs[len(inputs)-1]
	shape, cell := replaced(x.Shape, g.axis, labels.Rank(), g.size), lanes.With(g.axis, g.size)
	grain, rowBytes := strided.Cover(labels.Grain, x.Grain[g.axis:g.axis+labels.Rank()]), lanes.Size()*x.Size()
	rows := max(min(segmentBytes, 4*int64(b.Budget)), leastShrinking*cell.Size()*g.bytes()) / rowBytes
	s := scan{g, lanes, grain, chunk.Grid{Shape: labels.Shape, Cell: strided.Fit(labels.Shape, grain, max(rows, grain.Size()))}}
	result := exec.Node{Name: name, DType: g.result, Shape: shape, Grain: cell, Inputs: inputs, Heavy: true, Op: s}
	if s.segments.Len() > 1 {
		words := g.bytes() / 8
		tables := b.SpillTiles(exec.Node{
			Name: name, DType: chunk.Int64, Shape: slices.Concat(chunk.Shape{s.segments.Len()}, shape, chunk.Shape{words}),
			Inputs: inputs, Heavy: true, Op: partial{s},
		}, slices.Concat(chunk.Shape{1}, cell, chunk.Shape{words}))
		result.Inputs, result.Grain, result.Op = []*exec.Node{tables}, tables.Grain[1:len(shape)+1], merged{g}
	}
	return b.Add(result)
}

// scan is the result, where the labels are one segment.
type scan struct {
	grouped
	lanes    chunk.Shape
	grain    chunk.Shape // of the labelled axes
	segments chunk.Grid
}

// need names what goes into a region of the result from a region of the labels.
func (s scan) need(n *exec.Node, r, rows chunk.Region, need exec.Need) {
	need(n.Inputs[0], rows)
	for _, x := range n.Inputs[1:] {
		need(x, replaced(r, s.axis, 1, rows...))
	}
}

func (s scan) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	s.need(n, r, chunk.Whole(s.segments.Shape), need)
}

// Access implements exec.Reorderer: a few lanes are folded to their ends before the next.
func (s scan) Access(*exec.Node) exec.Access {
	if s.lanes.Size() == 1 {
		return exec.InOrder
	}
	return exec.InBoxes
}

func (s scan) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	groups, mark := r[s.axis], t.Work.Mark()
	defer t.Work.Release(mark)
	for box := range strided.Cells(r.Shape(), s.lanes.With(s.axis, groups.Count)) {
		t.Work.Release(mark)
		a, err := s.fill(t, n, r.Sub(box).With(s.axis, covering(groups)), chunk.Whole(s.segments.Shape))
		if err != nil {
			return err
		}
		strided.Copy(dst.Box(box), a.results().Slice(s.axis, 0, groups.Step, groups.Count))
	}
	return nil
}

// fill returns the table of a region of the result, whose groups are a range, over a region of the labels.
func (s scan) fill(t *exec.Task, n *exec.Node, r, rows chunk.Region) (table, error) {
	a, labels, x := s.newTable(t, r.Shape()), n.Inputs[0], n.Inputs[len(n.Inputs)-1]
	lanes, rowBytes := a.outer*a.inner, int64(0)
	if len(n.Inputs) > 1 {
		rowBytes = lanes * x.Size()
	}
	most := (t.Work.Free() - 3*exec.Align) / (labels.Size() + 4 + rowBytes)
	piece := strided.Fit(rows.Shape(), s.grain, min(max(pieceElements/lanes, s.grain.Size()), most))
	labelRoom, elementRoom := t.Work.Take(piece.Size()*labels.Size()), t.Work.Take(piece.Size()*rowBytes)
	placeRoom := strided.As[uint32](t.Work.Take(piece.Size() * 4))
	for box := range strided.Cells(rows.Shape(), piece) {
		var elements strided.Array
		read, err := t.ReadDense(labels, rows.Sub(box), labelRoom)
		if err == nil && rowBytes > 0 {
			elements, err = t.ReadDense(x, replaced(r, s.axis, 1, rows.Sub(box)...), elementRoom)
		}
		if err != nil {
			return a, err
		}
		if kernels, places := labellers[labels.DType], placeRoom[:read.Len()]; rowBytes > 0 {
			kernels.place(places, read.Data, r[s.axis])
			a.fold(places, elements.Data)
		} else {
			kernels.count(strided.As[int64](a.accumulators()), read.Data, r[s.axis].Start)
		}
	}
	return a, nil
}

// partial is the accumulators of each segment. Its axes are the segments, those of the result, and the words of an
// accumulator. It is only read by its own stage, a table at a time.
type partial struct{ scan }

func (p partial) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	rows := chunk.Whole(p.segments.Shape)
	if r[0].Count == 1 {
		rows = p.segments.Box(r[0].Start)
	}
	p.need(n, r[1:len(r)-1], rows, need)
}

func (p partial) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	a, err := p.fill(t, n, r[1:len(r)-1], p.segments.Box(r[0].Start))
	copy(dst.Data, a.accumulators())
	return err
}

// merged is the result, from the accumulators of all segments.
type merged struct{ grouped }

func (m merged) source(segments chunk.Span, r chunk.Region) chunk.Region {
	return slices.Concat(chunk.Region{segments}, r, chunk.Region{chunk.Range(0, m.bytes()/8)})
}

func (m merged) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], m.source(chunk.Range(0, n.Inputs[0].Shape[0]), r))
}

func (m merged) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	tables, mark := n.Inputs[0], t.Work.Mark()
	defer t.Work.Release(mark)
	for box := range strided.Cells(r.Shape(), strided.Fit(r.Shape(), n.Grain, min(t.Work.Free()/5, cachedTable)/m.bytes())) {
		t.Work.Release(mark)
		a := m.newTable(t, box.Shape())
		room := t.Work.Take(int64(len(a.accumulators())))
		for segment := range tables.Shape[0] {
			if _, err := t.ReadDense(tables, m.source(chunk.Range(segment, 1), r.Sub(box)), room); err != nil {
				return err
			}
			m.merge(a.acc, room)
		}
		strided.Copy(dst.Box(box), a.results())
	}
	return nil
}
