package view

import (
	"errors"
	"sort"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

// countMask is groupSums.Read for counts that are booleans.
func (g groupSums) countMask(t *exec.Task, n *exec.Node, groups chunk.Span, sums []int64) error {
	mask, first := n.Inputs[0], groups.Start*g.group
	end := min(first+groups.Count*g.group, mask.Shape[0])
	defer t.Light.Release(t.Light.Mark())
	buffer := t.Light.Take(min(t.RoomFor(n, mask.Grain, 1), end-first))
	clear(sums)
	for at := first; at < end; {
		read, err := t.ReadDense(mask, chunk.Region{chunk.Range(at, min(int64(len(buffer)), end-at))}, buffer)
		if err != nil {
			return err
		}
		for rest := read.Data; len(rest) > 0; {
			count := min(g.group-at%g.group, int64(len(rest)))
			sums[at/g.group-groups.Start] += folds.CountTrue(rest[:count])
			at, rest = at+count, rest[count:]
		}
	}
	return nil
}

// compaction is expand for counts that are booleans. It reads stretches of the input and of the mask, and closes the
// gaps in memory.
type compaction struct{ expand }

// widestCompacted is the size of the largest row that is cheaper to read and drop than to find and skip.
const widestCompacted = 256

// maskCursor is a position in a mask, and how many elements before it are true.
type maskCursor struct{ position, rank int64 }

func (c compaction) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	if r[c.axis+1:].Shape().Size()*n.Size() > widestCompacted {
		return c.expand.Read(t, n, r, dst)
	}
	starts, err := readTotals(t, n.Inputs[2])
	if err != nil {
		return err
	}
	// A group of a very long mask spans many reads, so each goes on from the stretch in which the last one ended.
	last, _ := exec.Remember(t, n, func() (*maskCursor, error) { return new(maskCursor), nil })
	groupOf := func(rank int64) int64 {
		return int64(sort.Search(len(starts), func(g int) bool { return starts[g] > rank }) - 1)
	}
	x, wanted, next := n.Inputs[0], r[c.axis], *last
	piece := strided.Fit(r.Shape().With(c.axis, x.Shape[c.axis]), x.Grain, t.Room(n, n.Size()+1))
	end := min((groupOf(wanted.Last())+1)*c.group, x.Shape[c.axis])
	for done := int64(0); done < wanted.Count; {
		group := groupOf(wanted.At(done))
		if next.position < group*c.group || next.rank > wanted.At(done) {
			next = maskCursor{group * c.group, starts[group]}
		}
		stop := min(next.position+piece[c.axis], end)
		for g := group + 1; g*c.group < stop; g++ {
			if starts[g] == starts[g+1] { // nothing is read of a group without a true element
				stop = g * c.group
			}
		}
		if stop <= next.position {
			return errors.New("a mask has fewer true elements than when they were counted; run the job again once its inputs stop changing")
		}
		stretch := chunk.Range(next.position, stop-next.position)
		kept, err := c.readStretch(t, n, r.With(c.axis, wanted.Sub(done, wanted.Count-done)), stretch, next.rank, piece, dst.Range(c.axis, done, wanted.Count-done))
		if err != nil {
			return err
		}
		*last, next = next, maskCursor{stop, next.rank + kept}
		done = wanted.Below(next.rank)
	}
	return nil
}

// readStretch writes the leading elements of r that come from a stretch of the input, whose first kept element has a
// rank. It returns how many elements of the stretch are kept.
func (c compaction) readStretch(t *exec.Task, n *exec.Node, r chunk.Region, stretch chunk.Span, rank int64, piece chunk.Shape, dst strided.Array) (int64, error) {
	defer t.Light.Release(t.Light.Mark())
	mask, err := t.Buffer(n.Inputs[1], chunk.Region{stretch})
	if err != nil {
		return 0, err
	}
	kept, wanted := folds.CountTrue(mask.Data), r[c.axis]
	count, mark := wanted.Below(rank+kept), t.Light.Mark()
	if count == 0 {
		return kept, nil
	}
	for lanes := range strided.Cells(r.Shape().With(c.axis, 1), piece) {
		elements, err := t.Buffer(n.Inputs[0], r.Sub(lanes).With(c.axis, stretch))
		if t.Light.Release(mark); err != nil {
			return 0, err
		}
		row := elements.Axes[c.axis].Stride
		for rest := elements.Data; len(rest) > 0; rest = rest[stretch.Count*row:] {
			folds.Compress(rest, row, mask.Data)
		}
		strided.Copy(dst.Box(lanes.With(c.axis, chunk.Range(0, count))), elements.Slice(c.axis, wanted.Start-rank, wanted.Step, count))
	}
	return kept, nil
}
