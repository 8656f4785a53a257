package components

import (
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/neighbourhood"
	"outcore/internal/exec/strided"
)

// elsewhere is the label that a block has for a component which begins in another.
const elsewhere = math.MaxInt64

// census tells which of a block's components begin in it.
type census struct {
	tiling
	blocks *exec.Node
	firsts *answers
}

func (c census) nodes() []*exec.Node { return append(c.firsts.nodes(), c.blocks) }

func (c census) needs(blocks chunk.Region, need exec.Need) {
	needRows(c.blocks, blocks, need)
	c.firsts.needs(blocks, need)
}

// local is a block's components.
type local struct {
	header
	beginnings []int32
	// begun has elsewhere for each open component that does not begin in the block.
	begun []int64
}

func (g tiling) loadLocal(t *exec.Task, blocks *exec.Node, block chunk.Region) (l local, err error) {
	h := make([]header, 1)
	if err := read(t, column{blocks, 0}, block, 0, h); err != nil {
		return l, err
	}
	l.header, l.begun = h[0], take[int64](t, h[0].open)
	l.beginnings, err = load[int32](t, column{blocks, g.beginningsAt(l.header)}, block, l.components)
	return l, err
}

func (c census) load(t *exec.Task, block chunk.Region) (local, error) {
	l, err := c.loadLocal(t, c.blocks, block)
	if err != nil {
		return l, err
	}
	own, err := load[int64](t, column{c.blocks, c.firstsAt()}, block, l.open)
	if err == nil {
		err = c.firsts.read(t, block, l.begun)
	}
	for i, first := range own {
		if l.begun[i] != first {
			l.begun[i] = elsewhere
		}
	}
	return l, err
}

// number labels the components that begin in the block, given the last label of each segment, from which it counts down.
// It keeps the labels of the open ones in begun, and those of the others in labels if that is not nil.
func (l local) number(last, labels []int64) {
	open := l.open
	for i := len(l.beginnings) - 1; i >= 0; i-- {
		segment := l.beginnings[i]
		if segment >= 0 {
			if labels != nil {
				labels[i] = last[segment]
			}
			last[segment]--
		} else if open--; ^segment == unowned || l.begun[open] == elsewhere {
			l.begun[open] = elsewhere
		} else {
			l.begun[open] = last[^segment]
			last[^segment]--
		}
	}
}

// counter is the number of components that begin in each segment. It is read a block at a time.
type counter struct{ census }

func (c counter) blocksOf(segments chunk.Region) chunk.Region {
	return c.owners(segments).With(c.lastCut, segments[c.lastCut])
}

func (c counter) Needs(_ *exec.Node, r chunk.Region, need exec.Need) { c.needs(c.blocksOf(r), need) }

// Guess implements exec.Guesser.
func (c counter) Guess(n *exec.Node, r chunk.Region, need exec.Need) { c.Needs(n, r, usedPart(need)) }

func (c counter) Read(t *exec.Task, _ *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	l, err := c.load(t, c.blocksOf(r))
	if err != nil {
		return err
	}
	counts := strided.As[int64](dst.Data)
	clear(counts)
	l.number(counts, nil)
	for i := range counts {
		counts[i] = -counts[i]
	}
	return nil
}

// lastLabels reads a block's part of the running count of components.
func (g tiling) lastLabels(t *exec.Task, totals *exec.Node, block chunk.Region) ([]int64, error) {
	r := g.segments(block)
	last, err := t.ReadDense(totals, r, t.Work.Take(8*r.Shape().Size()))
	return strided.As[int64](last.Data), err
}

// numberer writes the label of each open component of a block, or elsewhere.
type numberer struct {
	census
	totals *exec.Node
}

func (o numberer) needs(_ *exec.Node, blocks chunk.Region, need exec.Need) {
	o.census.needs(blocks, need)
	need(o.totals, o.segments(blocks))
}

func (o numberer) write(t *exec.Task, _ *exec.Node, block chunk.Region, row []byte) (int64, error) {
	defer t.Work.Release(t.Work.Mark())
	l, err := o.load(t, block)
	if err != nil {
		return 0, err
	}
	last, err := o.lastLabels(t, o.totals, block)
	if err != nil {
		return 0, err
	}
	l.number(last, nil)
	return int64(copy(row, strided.BytesOf(l.begun))), nil
}

// painter is the label of each element.
type painter struct {
	tiling
	blocks, totals *exec.Node
	// begun is the rows of a numberer, and labels the least of those. Both are nil if there is one block.
	begun  *exec.Node
	labels *answers
}

// SharesWorkspace implements exec.Streamer.
func (painter) SharesWorkspace() bool { return false }

func (p painter) Needs(_ *exec.Node, r chunk.Region, need exec.Need) {
	blocks := p.owners(r)
	needRows(p.blocks, blocks, need)
	need(p.totals, p.segments(blocks))
	if p.begun != nil {
		needRows(p.begun, blocks, need)
		p.labels.needs(blocks, need)
	}
}

// Guess implements exec.Guesser.
func (p painter) Guess(n *exec.Node, r chunk.Region, need exec.Need) { p.Needs(n, r, usedPart(need)) }

func (p painter) Read(t *exec.Task, _ *exec.Node, r chunk.Region, dst strided.Array) error {
	for o := range (chunk.Grid{Shape: p.shape, Cell: p.cell}).Overlaps(r) {
		if err := p.paintBlock(t, p.owners(r.Sub(o.InRegion)), o.InCell, dst.Box(o.InRegion)); err != nil {
			return err
		}
	}
	return nil
}

// loadLabels returns the label of each of a block's components.
func (p painter) loadLabels(t *exec.Task, block chunk.Region) (header, []int64, error) {
	l, err := p.loadLocal(t, p.blocks, block)
	if err != nil {
		return l.header, nil, err
	}
	last, err := p.lastLabels(t, p.totals, block)
	if err == nil {
		err = read(t, column{p.begun, 0}, block, 0, l.begun)
	}
	if err != nil {
		return l.header, nil, err
	}
	labels, open := take[int64](t, l.components), l.begun
	l.number(last, labels)
	err = p.labels.read(t, block, open)
	for i, beginning := range l.beginnings {
		if beginning < 0 {
			labels[i], open = open[0], open[1:]
		}
	}
	return l.header, labels, err
}

// paintBlock writes the labels of a region of a block to dst.
func (p painter) paintBlock(t *exec.Task, block, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	h, labels, err := p.loadLabels(t, block)
	if err != nil {
		return err
	}
	ones, err := load[uint64](t, column{p.blocks, p.bitsAt()}, block, p.words())
	if err != nil {
		return err
	}
	components, err := load[int32](t, column{p.blocks, p.runsAt(h)}, block, h.runs)
	if err != nil {
		return err
	}
	m, last := newBitmap(t, ones, h.joined != 0), len(r)-1
	scratch, step := t.Work.Take(p.scratch), r[last].Step
	for box := range strided.Cells(r.Shape(), strided.Fit(r.Shape(), nil, p.scratch/dst.Size/step)) {
		piece, start, strides := r.Sub(box), int64(0), slices.Clone(p.strides)
		for axis, s := range piece {
			start, strides[axis] = start+s.Start*p.strides[axis], s.Step*p.strides[axis]
		}
		shape := piece.Shape().With(last, piece[last].Last()-piece[last].Start+1)
		rest, bytes := scratch, shape[last]*dst.Size
		for offset := range neighbourhood.Offsets(shape[:last], strides) {
			if dst.Size == 4 {
				paint(strided.As[int32](rest[:bytes]), &m, start+offset, components, labels)
			} else {
				paint(strided.As[int64](rest[:bytes]), &m, start+offset, components, labels)
			}
			rest = rest[bytes:]
		}
		strided.Copy(dst.Box(box), strided.Dense(scratch, dst.Size, shape).Slice(last, 0, step, piece[last].Count))
	}
	return nil
}
