package grouping

import (
	"math"
	"math/bits"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// For an exchange the input is seen as a matrix, with a row for each label. Wide rows are cut into sections, each with
// an exchange of its own. A record is its group's place in its bucket, in one word, and then a section of its row.
const (
	wordBytes = 4
	// sectionBytes is the most of a row that a record holds.
	sectionBytes = 4 << 10
	// runBytes is the size of a run of records if nothing calls for more.
	runBytes = 16 << 20
	// notedBytes is what is kept of each label of a run until its row is read: its bucket and its place in that.
	notedBytes = 2 + 4
	// leftOut is the bucket of a label that is in no group.
	leftOut = exchange.MaxBuckets - 1
)

// records is the layout of an exchange of rows.
type records struct {
	exchange.Layout
	size    int64 // the number of groups
	shift   int   // a bucket has 1 << shift groups
	section int64 // elements
	words   int64 // in a record
}

// exchanged returns the result by way of an exchange.
func (g grouped) exchanged(b *exec.Builder, name string, inputs []*exec.Node) *exec.Node {
	x, rank, count := inputs[len(inputs)-1], inputs[0].Rank(), inputs[0].Shape.Size()
	lanes := replaced(x.Shape, g.axis, rank)
	type matrix struct {
		labels, x *exec.Node
		axis      int
		counts    bool
	}
	inputs = b.Once(matrix{inputs[0], x, g.axis, len(inputs) == 1}, func() *exec.Node {
		flat := []*exec.Node{b.SpillIfHeavy(view.Flatten(b, inputs[0]))}
		if len(inputs) > 1 {
			rows := view.MoveAxis(b, view.Reshape(b, x, replaced(x.Shape, g.axis, rank, count)), g.axis, 0)
			flat = append(flat, b.SpillIfHeavy(view.Reshape(b, rows, chunk.Shape{count, lanes.Size()})))
		}
		return &exec.Node{Inputs: flat}
	}).Inputs

	l := g.layOut(b, inputs)
	type key struct { // folds of the same rows share their exchange
		labels, x *exec.Node
		records   records
	}
	shared := b.Once(key{inputs[0], inputs[len(inputs)-1], l}, func() *exec.Node {
		sources := slices.Clone(inputs)
		if len(sources) > 1 {
			piece := chunk.Shape{1, l.section}
			sources[1] = b.Align(sources[1], piece, b.Work()/8/x.Size())
		}
		partition := exec.Node{Name: "partition", DType: chunk.Int32, Inputs: sources, Heavy: true, Op: l}
		return &exec.Node{Inputs: exchange.New(b, l.Layout, chunk.Shape{strided.CeilDiv(lanes.Size(), l.section)}, partition).Merged(b).Nodes()}
	})
	groups := min(1<<l.shift, max(tableRoom(b.Budget)/g.bytes()/l.section-1, 1))
	op := buckets{g, l, chunk.Shape{1 << (bits.Len64(uint64(groups)) - 1), l.section}}
	op.axis = 0
	folded := b.Add(exec.Node{
		Name: name, DType: g.result, Shape: chunk.Shape{g.size, lanes.Size()}, Grain: op.cell, Inputs: shared.Inputs, Heavy: true, Op: op,
	})
	return view.MoveAxis(b, view.Reshape(b, folded, slices.Concat(chunk.Shape{g.size}, lanes)), 0, g.axis)
}

// layOut sizes the exchange of some labels, and of a matrix if there is one.
func (g grouped) layOut(b *exec.Builder, inputs []*exec.Node) records {
	l, count := records{size: g.size, section: 1, words: 1}, inputs[0].Shape[0]
	if len(inputs) > 1 {
		x := inputs[1]
		sections := strided.CeilDiv(x.Shape[1], max(min(sectionBytes, b.Work()/512)/x.Size(), 1))
		l.section = strided.CeilDiv(x.Shape[1], sections)
		l.words += strided.CeilDiv(l.section*x.Size(), wordBytes)
	}
	record := l.words * wordBytes
	mostRun := max(min(b.Tile()*7/8/record, b.Work()*3/4/notedBytes, 1<<30/record), 1)
	mostBuckets := max(min(leftOut, b.Tile()/8/wordBytes-1), 1)

	// Few buckets make long fragments, and small ones have tables that stay in cache.
	rowBytes := l.section * g.bytes()
	groups := max(g.size/max(min(mostRun, count)*record/exchange.FragmentBytes, 1), cachedTable/rowBytes)
	groups = max(min(groups, tableRoom(b.Budget)/rowBytes-1), 1)
	l.shift = max(bits.Len64(uint64(groups))-1, bits.Len64(uint64((g.size-1)/mostBuckets)))
	l.Buckets = (g.size-1)>>l.shift + 1
	l.Runs = strided.CeilDiv(count, min(max(runBytes, l.Buckets*exchange.FragmentBytes)/record, mostRun))
	l.Run = strided.CeilDiv(count, l.Runs) * l.words
	return l
}

// source returns the rows and columns of the matrix that go into a region of the exchange's rows.
func (l records) source(n *exec.Node, r chunk.Region) (rows, columns chunk.Span) {
	within := func(s chunk.Span, each, length int64) chunk.Span {
		from := min(s.Start*each, length)
		return chunk.Range(from, min(covering(s).Count*each, length-from))
	}
	rows = within(r[1], l.Run/l.words, n.Inputs[0].Shape[0])
	if len(n.Inputs) > 1 {
		columns = within(r[0], l.section, n.Inputs[1].Shape[1])
	}
	return rows, columns
}

func (l records) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	rows, columns := l.source(n, r)
	need(n.Inputs[0], chunk.Region{rows})
	for _, x := range n.Inputs[1:] {
		need(x, chunk.Region{rows, columns})
	}
}

// Read writes one run of one section, grouped by bucket.
func (l records) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	rows, columns := l.source(n, r)
	buckets, places := strided.As[uint16](t.Work.Take(2*rows.Count)), strided.As[uint32](t.Work.Take(4*rows.Count))
	starts, err := l.locate(t, n.Inputs[0], rows, buckets, places)
	if err != nil {
		return err
	}
	next := slices.Clone(starts)
	if len(n.Inputs) == 1 {
		scatterPlaces(strided.As[uint32](dst.Data), next, buckets, places)
	}
	for _, x := range n.Inputs[1:] {
		width := columns.Count * x.Size()
		step := min(max(pieceElements/columns.Count, x.Grain[0]), t.Work.Free()/width)
		room := t.Work.Take(step * width)
		for at := int64(0); at < rows.Count; at += step {
			count := min(step, rows.Count-at)
			elements, err := t.ReadDense(x, chunk.Region{rows.Sub(at, count), columns}, room)
			if err != nil {
				return err
			}
			l.scatter(dst.Data, next, buckets[at:][:count], places[at:], elements.Data, width)
		}
	}
	l.Finish(kernel.Words{Data: dst.Data, Width: wordBytes}, starts)
	return nil
}

// locate finds the bucket of each of some labels and its place in that. It returns the word at which each bucket starts.
func (l records) locate(t *exec.Task, labels *exec.Node, rows chunk.Span, buckets []uint16, places []uint32) ([]int64, error) {
	defer t.Work.Release(t.Work.Mark())
	step := min(max(pieceElements, labels.Grain[0]), (t.Work.Free()-2*exec.Align)/16)
	room, wideRoom, cast := t.Work.Take(step*labels.Size()), t.Work.Take(step*8), convert.Cast(chunk.Int64, labels.DType)
	starts := make([]int64, l.Buckets+1)
	for at := int64(0); at < rows.Count; at += step {
		read, err := t.ReadDense(labels, chunk.Region{rows.Sub(at, min(step, rows.Count-at))}, room)
		if err != nil {
			return nil, err
		}
		wide := read.Data
		if labels.Size() < 8 {
			wide = wideRoom[:8*read.Len()]
			cast(wide, read.Data)
		}
		l.note(strided.As[uint64](wide), buckets[at:], places[at:], starts[1:])
	}
	for bucket := range l.Buckets {
		starts[bucket+1] = starts[bucket] + starts[bucket+1]*l.words
	}
	return starts, nil
}

func (l records) note(labels []uint64, buckets []uint16, places []uint32, counts []int64) {
	size, shift, mask := uint64(l.size), l.shift&63, uint32(1<<l.shift-1)
	buckets, places = buckets[:len(labels)], places[:len(labels)]
	for i, label := range labels {
		if label >= size {
			buckets[i] = leftOut
			continue
		}
		buckets[i], places[i] = uint16(label>>shift), uint32(label)&mask
		counts[label>>shift]++
	}
}

func scatterPlaces(words []uint32, next []int64, buckets []uint16, places []uint32) {
	for i, bucket := range buckets {
		if bucket != leftOut {
			words[next[bucket]] = places[i]
			next[bucket]++
		}
	}
}

// scatter writes a record for each row of width bytes, at the next word of its bucket.
func (l records) scatter(run []byte, next []int64, buckets []uint16, places []uint32, rows []byte, width int64) {
	words, each, from := strided.As[uint32](run), l.words, strided.As[uint32](rows)
	for i, bucket := range buckets {
		if bucket == leftOut {
			continue
		}
		at := next[bucket]
		words[at], next[bucket] = places[i], at+each
		switch {
		case width == 4 && each == 2:
			words[at+1] = from[i]
		case width == 8 && each == 3:
			words[at+1], words[at+2] = from[2*i], from[2*i+1]
		default:
			payload := run[(at+1)*wordBytes : (at+each)*wordBytes]
			clear(payload[copy(payload, rows[int64(i)*width:][:width]):])
		}
	}
}

// buckets is the result, as a matrix with a row for each group. Its inputs are the exchange's nodes.
type buckets struct {
	grouped
	records records
	// cell is what one table holds: a section, of a bucket's groups or of an even part of them.
	cell chunk.Shape
}

// sections returns those that hold some columns.
func (k buckets) sections(columns chunk.Span) chunk.Span {
	first := columns.Start / k.records.section
	return chunk.Range(first, columns.Last()/k.records.section-first+1)
}

func (k buckets) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	for _, input := range n.Inputs {
		need(input, chunk.Whole(input.Shape).With(0, k.sections(r[1])))
	}
}

// Guess supposes that all groups are as large.
func (k buckets) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	share := float64(max(covering(r[0]).Count, k.cell[0])) / float64(k.size)
	k.records.Of(n.Inputs).Guess(chunk.Region{k.sections(r[1])}, int64(share*float64(k.records.Run*k.records.Runs))+1, need)
}

func (k buckets) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	grid, mark := chunk.Grid{Shape: n.Shape, Cell: k.cell}, t.Work.Mark()
	defer t.Work.Release(mark)
	for o := range grid.Overlaps(r) {
		t.Work.Release(mark)
		groups, columns := r.Sub(o.InRegion)[0], grid.Box(o.Cell)[1]
		a, err := k.fill(t, n, covering(groups), columns)
		if err != nil {
			return err
		}
		strided.Copy(dst.Box(o.InRegion), a.results().Box(chunk.Region{{Step: groups.Step, Count: groups.Count}, o.InCell[1]}))
	}
	return nil
}

// fill returns the table of a range of one bucket's groups, and of one section.
func (k buckets) fill(t *exec.Task, n *exec.Node, groups, columns chunk.Span) (table, error) {
	a, l := k.newTable(t, chunk.Shape{groups.Count, columns.Count}), k.records
	record, bucket := l.words*wordBytes, groups.Start>>l.shift
	batch := max(min((t.Work.Free()-3*exec.Align)/2, cachedTable/4)/record, 1)
	room, placeRoom := t.Work.Words(batch*l.words, wordBytes), strided.As[uint32](t.Work.Take(batch*wordBytes))
	elementRoom, first := t.Work.Take(batch*(record-wordBytes)), uint32(groups.Start-bucket<<l.shift)
	return a, l.Of(n.Inputs).Stream(t, chunk.Region{k.sections(columns)}, bucket, 0, math.MaxInt64, room, func(read kernel.Words) error {
		if l.words == 1 {
			count[uint32](strided.As[int64](a.accumulators()), read.Data, int64(first))
			return nil
		}
		places, words := placeRoom[:read.Len()/l.words], strided.As[uint32](read.Data)
		for i := range places {
			places[i] = min(words[int64(i)*l.words]-first, uint32(groups.Count))
		}
		size := k.element.Size()
		rows := strided.Dense(elementRoom, size, chunk.Shape{int64(len(places)), columns.Count})
		strided.Copy(rows, strided.Array{
			Data: read.Data[wordBytes:], Size: size, Axes: []strided.Axis{{Len: int64(len(places)), Stride: record}, {Len: columns.Count, Stride: size}},
		})
		a.fold(places, elementRoom)
		return nil
	})
}
