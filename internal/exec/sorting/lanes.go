package sorting

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// lanes sorts whole lanes in the workspace, as far as the ranks that are read need.
type lanes struct {
	sorting
	// lookUp says that the results are the elements at the sorted words' positions.
	lookUp bool
}

const (
	// slack covers the alignment of a workspace's buffers.
	slack = 8 * exec.Align
	// batchBytes is how much is worked on at a time where there is a choice, so that it stays in cache.
	batchBytes = 512 << 10
	// lineBytes is two cache lines.
	lineBytes = 128
)

// most returns the elements that a workspace holds.
func (l lanes) most(work int64) int64 {
	bytes := 2 * l.encode.Width()
	if l.lookUp {
		bytes += l.encode.DType.Size()
	}
	return (work - slack) / bytes
}

func (l lanes) fit(b *exec.Builder, x *exec.Node) bool {
	return x.Shape.Size() == 0 || laneLength(x) <= l.limit(b)
}

// limit returns the elements that one task sorts at once. However much memory there is, a longer lane is better
// shared between threads.
func (l lanes) limit(b *exec.Builder) int64 {
	return min(l.most(min(b.Work(), 128<<20)), b.Tile()/l.result().Size())
}

func (l lanes) node(b *exec.Builder, x *exec.Node) *exec.Node {
	length, limit := max(laneLength(x), 1), l.limit(b)
	grain, unshuffled := b.InShortReads(x, extend(strided.Ones(x.Rank()-1), length), min(l.held(b.Work(), x), b.Tile()/l.result().Size()))
	if !unshuffled {
		x = alongLanes(b, x, length, limit)
		lead := leading(x.Grain)
		grain = extend(strided.Fit(lead, lead, limit/length), length)
	}
	return b.Add(exec.Node{Name: l.name, DType: l.result(), Shape: x.Shape, Grain: grain, Inputs: []*exec.Node{x}, Heavy: true, Op: l})
}

// held returns how many elements of x a workspace holds while a few of their lanes at a time are sorted in the rest of it.
func (l lanes) held(work int64, x *exec.Node) int64 {
	if l.most(work/5-exec.Align) < laneLength(x) {
		return 0
	}
	return work / 5 * 4 / x.Size()
}

func (l lanes) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], extend(leading(r), chunk.Range(0, laneLength(n))))
}

// Read first reads whole the grains that are too large for the cache, and then sorts a few of their lanes at a time.
func (l lanes) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, lead, length := n.Inputs[0], leading(r), laneLength(n)
	held := min(l.held(t.Work.Free(), x), n.Grain.Size()) / length
	if held < 2 || n.Grain.Size() <= l.most(batchBytes) || t.Offload.Device != nil {
		return l.readLanes(t, n, n.Grain, r, dst)
	}
	defer t.Work.Release(t.Work.Mark())
	buf := t.Work.Take(held * length * x.Size())
	for group := range strided.Cells(lead.Shape(), strided.Fit(lead.Shape(), leading(n.Grain), held)) {
		forget, err := t.Hold(x, extend(lead.Sub(group), chunk.Range(0, length)), buf)
		if err == nil {
			err = l.readLanes(t, n, extend(strided.Ones(len(lead)), length), extend(lead.Sub(group), r[len(lead)]), dst.Box(group))
		}
		if forget(); err != nil {
			return err
		}
	}
	return nil
}

// readLanes is Read for an input that is efficient to read in a grain.
func (l lanes) readLanes(t *exec.Task, n *exec.Node, grain chunk.Shape, r chunk.Region, dst strided.Array) error {
	lead, lane := leading(r), dst.Axes[len(r)-1]
	// Where a lane's results lie far apart, those of several are gathered first, so as to write whole cache lines.
	together := lineBytes / dst.Size
	bytes := together * lane.Len * dst.Size
	if max(lane.Stride, -lane.Stride) < lineBytes || together*laneLength(n) <= max(l.most(batchBytes), grain.Size()) ||
		l.most(t.Work.Free()-bytes-exec.Align) < grain.Size() || t.Offload.Device != nil {
		return l.readBatches(t, n, grain, lead, r[len(lead)], dst)
	}
	for group := range strided.Cells(lead.Shape(), strided.Fit(lead.Shape(), leading(grain), together)) {
		places := dst.Box(group)
		if err := exec.Produce(&t.Work, places, func(results []byte) error {
			return l.readBatches(t, n, grain, lead.Sub(group), r[len(lead)], strided.Dense(results, dst.Size, places.Shape()))
		}); err != nil {
			return err
		}
	}
	return nil
}

func (l lanes) readBatches(t *exec.Task, n *exec.Node, grain chunk.Shape, lead chunk.Region, ranks chunk.Span, dst strided.Array) error {
	limit := l.most(t.Work.Free()) / laneLength(n)
	if t.Offload.Device == nil { // a device wants as much as possible in one launch
		limit = min(limit, max(l.most(batchBytes), grain.Size())/laneLength(n))
	}
	for batch := range strided.Cells(lead.Shape(), strided.Fit(lead.Shape(), leading(grain), limit)) {
		if err := l.readBatch(t, n, lead.Sub(batch), ranks, dst.Box(batch)); err != nil {
			return err
		}
	}
	return nil
}

func (l lanes) readBatch(t *exec.Task, n *exec.Node, lead chunk.Region, ranks chunk.Span, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	x, length, count := n.Inputs[0], laneLength(n), lead.Shape().Size()
	counting := l.encode.Counts(length) && !t.Offload.Wants(l, count*length*l.encode.Width())
	if counting && l.encode.Form == kernel.Keys {
		return l.readCounted(t, n, lead, ranks, dst)
	}
	words, scratch := t.Work.Words(count*length, l.encode.Width()), t.Work.Words(count*length, l.encode.Width())
	elements := scratch.Data
	if l.lookUp {
		elements = t.Work.Take(count * length * x.Size())
	}
	src, err := t.ReadDense(x, extend(lead, chunk.Range(0, length)), elements)
	if err != nil {
		return err
	}
	lane := func(i int64) []byte { return src.Data[i*length*x.Size():][:length*x.Size()] }
	if l.encode.Form == kernel.Keys {
		l.encode.Encode(words.Data, src.Data, 0)
	} else {
		for i := range count {
			l.encode.Encode(words.Slice(i*length, (i+1)*length).Data, lane(i), 0)
		}
	}
	if counting {
		l.encode.SortPacked(words, scratch, length)
	} else if err := sortWords(t, l, words, scratch, length, ranks.Start, ranks.Last()+1); err != nil {
		return err
	}

	if ranks.Count < length {
		all := strided.Dense(words.Data, words.Width, chunk.Shape{count, length}).Slice(1, ranks.Start, ranks.Step, ranks.Count)
		strided.Copy(strided.Dense(scratch.Data, words.Width, all.Shape()), all)
		words, scratch = scratch.Slice(0, all.Len()), words
	}
	results, dense := dst.Bytes()
	if l.lookUp {
		positions := strided.As[int64](scratch.Data)
		l.decode.Positions(positions, words.Data)
		if !dense {
			results = words.Data
		}
		for i := range count {
			strided.Take(results[i*ranks.Count*x.Size():], lane(i), x.Size(), positions[i*ranks.Count:][:ranks.Count], 0)
		}
	} else {
		if !dense {
			results = scratch.Data
		}
		l.finish(results, words)
	}
	if !dense {
		strided.Copy(dst, strided.Dense(results, dst.Size, dst.Shape()))
	}
	return nil
}

// readCounted is readBatch for elements that are sorted by counting them.
func (l lanes) readCounted(t *exec.Task, n *exec.Node, lead chunk.Region, ranks chunk.Span, dst strided.Array) error {
	x, length := n.Inputs[0], laneLength(n)
	elements, err := t.ReadDense(x, extend(lead, chunk.Range(0, length)), t.Work.Take(lead.Shape().Size()*length*x.Size()))
	if err != nil {
		return err
	}
	order, _ := exec.Remember(t, l.encode, func() ([]uint16, error) { return l.encode.Order(), nil })
	if results, dense := dst.Bytes(); dense && ranks.Count == length {
		l.encode.CountingSort(results, elements.Data, length, order)
		return nil
	}
	l.encode.CountingSort(elements.Data, elements.Data, length, order)
	strided.Copy(dst, elements.Slice(len(lead), ranks.Start, ranks.Step, ranks.Count))
	return nil
}
