package exchange

import (
	"errors"
	"fmt"
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// A scatter is a gather run backward. Its indices go through the same exchange, by the block that they point into. Each
// run's new rows are spilled in the order of its requests. A block of the result is then the old block, with the
// fragments of its bucket written over it run by run, so that of equal indices the last wins.

// Scatter returns x with the rows at some indices along an axis replaced by those of values. The indices are as for
// Gather.Take.
func Scatter(b *exec.Builder, x *exec.Node, axis int, indices, values *exec.Node) (*exec.Node, error) {
	length, count := x.Shape[axis], indices.Shape[0]
	g := Gather{axis: axis, section: sectionOf(b.Budget, x, axis)}
	row := g.section.Size() * x.Size()
	g.block = max(min(b.Light()/8, 4*leastBlockBytes)/row, strided.CeilDiv(length, mostBuckets(b.Budget)), 1)
	if g.block > math.MaxInt32 {
		return nil, fmt.Errorf("an axis of %d is too long to assign to by indices in tasks of this size; assign to a slice of it", length)
	}
	g.cutRuns(length, count, row, max(min(b.Tile()/max(row, 2*(requestBytes+bucketBytes)), b.Work()/2/(row+8+bucketBytes)), 1))
	e := New(b, g.Layout, nil, exec.Node{
		Name: "request", DType: chunk.Int32, Inputs: []*exec.Node{b.SpillIfHeavy(indices)}, Op: requests{g.Layout, g.block, length},
	})
	run := g.section.With(axis, g.Run)
	rows := b.SpillTiles(exec.Node{
		Name: "group", DType: x.DType, Shape: values.Shape, Inputs: []*exec.Node{b.SpillIfHeavy(b.Align(values, run, run.Size())), e.Rows}, Op: grouped{g},
	}, run)
	x = b.SpillIfHeavy(x)
	return b.Add(exec.Node{
		Name: "assign", DType: x.DType, Shape: x.Shape, Grain: strided.Cover(x.Grain, g.section.With(axis, g.block)),
		Inputs: []*exec.Node{e.Rows, e.Offsets, rows, x}, Heavy: g.block*row > b.Light()/4, Buffered: true, Op: scattered{g},
	}), nil
}

// grouped is the new rows in the order of their requests. Its inputs are those rows and the exchange's. It is only read
// by its own stage, a section of a run at a time.
type grouped struct{ Gather }

func (g grouped) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], r)
	need(n.Inputs[1], chunk.Region{g.runs(r[g.axis]), chunk.Range(g.Run, g.Row()-g.Run)})
}

func (g grouped) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	run, count := g.runs(r[g.axis]), r[g.axis].Count
	offsets, err := ReadWords(t, n.Inputs[1], chunk.Region{run, chunk.Range(g.Run, g.Buckets)})
	if err != nil {
		return err
	}
	buckets, err := g.readBuckets(t, n.Inputs[1], run.Start, count)
	if err != nil {
		return err
	}
	next, order := strided.As[int32](offsets.Data), strided.As[int64](t.Work.Take(8*count))
	for i, bucket := range buckets {
		order[next[bucket]] = int64(i)
		next[bucket]++
	}
	rows, err := t.ReadDense(n.Inputs[0], r, t.Work.Take(dst.Len()*dst.Size))
	if err == nil {
		g.pick(t, dst, rows, order)
	}
	return err
}

// scattered is the result of a scatter. Its inputs are the exchange's rows and offsets, the grouped rows, and the old
// tensor.
type scattered struct{ Gather }

func (s scattered) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], chunk.Whole(n.Inputs[0].Shape))
	need(n.Inputs[1], chunk.Whole(n.Inputs[1].Shape))
	need(n.Inputs[2], r.With(s.axis, chunk.Range(0, n.Inputs[2].Shape[s.axis])))
	need(n.Inputs[3], r)
}

// Guess supposes that every block is given as many rows.
func (s scattered) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	all := n.Inputs[2].Shape[s.axis]
	rows := min(int64(float64(all)*float64(max(r[s.axis].Count, s.block))/float64(n.Shape[s.axis])), all)
	Exchange{Layout: s.Layout, Rows: n.Inputs[0]}.Guess(nil, rows, need)
	need(n.Inputs[2], r.With(s.axis, chunk.Range(0, rows)))
	need(n.Inputs[3], r)
}

func (s scattered) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	if err := t.Read(n.Inputs[3], r, dst); err != nil {
		return err
	}
	room := t.RoomFor(n, n.Grain, 2*n.Size()+requestBytes)
	across := strided.Fit(r.Shape().With(s.axis, 1), s.section, min(room, s.section.Size()))
	blocks := chunk.Grid{Shape: chunk.Shape{n.Shape[s.axis]}, Cell: chunk.Shape{s.block}}
	for o := range blocks.Overlaps(chunk.Region{r[s.axis]}) {
		places := dst.Range(s.axis, o.InRegion[0].Start, o.InRegion[0].Count)
		inBlock := r.With(s.axis, o.InCell[0])
		for box := range strided.Cells(inBlock.Shape(), across.With(s.axis, o.InCell[0].Count)) {
			if err := s.patch(t, n, o.Cell, inBlock.Sub(box), max(room/across.Size(), 1), places.Box(box)); err != nil {
				return err
			}
		}
	}
	return nil
}

// patch writes a bucket's rows, some at a time, over a region that counts from the start of its block.
func (s scattered) patch(t *exec.Task, n *exec.Node, bucket int64, r chunk.Region, most int64, dst strided.Array) error {
	defer t.Light.Release(t.Light.Mark())
	shape := r.Shape().With(s.axis, most)
	rows, asked := strided.Dense(t.Light.Take(shape.Size()*n.Size()), n.Size(), shape), t.Light.Take(most*requestBytes)
	ofPlaces, ofRows, held := t.Batch(n.Inputs[0]), t.Batch(n.Inputs[2]), int64(0)
	flush := func() error {
		err := errors.Join(ofPlaces.Flush(), ofRows.Flush())
		if err == nil {
			s.place(dst, rows, strided.As[int32](asked)[:held], r[s.axis])
		}
		held = 0
		return err
	}
	e := Exchange{Layout: s.Layout, Offsets: n.Inputs[1]}
	err := e.fragments(t, nil, bucket, func(run, start, length int64) (err error) {
		for end := start + length; start < end && err == nil; {
			count := min(end-start, most-held)
			err = errors.Join(
				ofPlaces.Add(chunk.Region{chunk.Range(run, 1), chunk.Range(start, count)}, strided.Dense(asked[held*requestBytes:], requestBytes, chunk.Shape{1, count})),
				ofRows.Add(r.With(s.axis, chunk.Range(run*s.Run+start, count)), rows.Range(s.axis, held, count)))
			if start, held = start+count, held+count; held == most && err == nil {
				err = flush()
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}

// place copies each row to its place in dst, if that is among the wanted ones.
func (s scattered) place(dst, rows strided.Array, places []int32, wanted chunk.Span) {
	from, to := rows.Range(s.axis, 0, 1), dst.Range(s.axis, 0, 1)
	_, isDense := from.Bytes()
	_, alsoDense := to.Bytes()
	bytes, fromStep, toStep := from.Len()*from.Size, rows.Axes[s.axis].Stride, dst.Axes[s.axis].Stride
	for i, place := range places {
		at := int64(place) - wanted.Start
		if wanted.Step > 1 {
			if at%wanted.Step != 0 {
				continue
			}
			at /= wanted.Step
		}
		if at < 0 || at >= wanted.Count {
			continue
		}
		from.Offset, to.Offset = int64(i)*fromStep, dst.Offset+at*toStep
		if isDense && alsoDense {
			copy(dst.Data[to.Offset:][:bytes], rows.Data[from.Offset:])
		} else {
			strided.Copy(to, from)
		}
	}
}
