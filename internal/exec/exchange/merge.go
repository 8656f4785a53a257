package exchange

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// The second level merges each group of neighbouring runs into one long run, bucket by bucket. A task makes one tile of
// that, which covers a range of buckets, and so reads one stretch of each run in the group. It looks at offsets and
// never at keys, so it serves every kind of record, keeps their order, and has even tasks however skewed the keys are.

const (
	// shortFragmentBytes is the size below which reading fragments costs more than writing and reading them once more.
	shortFragmentBytes = 4 << 10
	// leastGain is how many times longer the reads of both levels must be than those of one.
	leastGain = 4
)

// Merged returns an exchange that streams the same buckets. If this one's fragments are short, it has fewer and longer
// runs, without tails.
func (e Exchange) Merged(b *exec.Builder) Exchange {
	width := e.Rows.Size()
	tile := min(e.Run, b.Work()*3/4/width)
	// With this many runs in a group, the stretches that a merge reads are as long as the fragments that it makes.
	m := merge{e.Layout, min(int64(math.Sqrt(float64(e.Buckets))), e.Runs, b.Work()/64/width)}
	if e.Run*width/e.Buckets >= min(shortFragmentBytes, int64(b.Budget)/256) || m.group < leastGain || e.Runs < leastGain*leastGain {
		return e
	}
	type key struct{ rows *exec.Node }
	return e.Of(b.Once(key{e.Rows}, func() *exec.Node {
		lanes := e.Rows.Shape[:e.Rows.Rank()-2]
		one, l := strided.Ones(len(lanes)), Layout{Runs: strided.CeilDiv(e.Runs, m.group), Buckets: e.Buckets}
		m.group = strided.CeilDiv(e.Runs, l.Runs)
		l.Run = m.group * e.Run
		starts := b.SpillTiles(exec.Node{
			Name: "count groups", DType: chunk.Int64, Shape: extend(lanes, l.Runs, l.Buckets+1), Inputs: []*exec.Node{e.Rows}, Op: groupStarts{m},
		}, extend(one, 1, min(l.Buckets+1, b.Tile()/8, 1<<16)))
		rows := b.SpillTiles(exec.Node{
			Name: "merge", DType: e.Rows.DType, Shape: extend(lanes, l.Runs, l.Run), Inputs: []*exec.Node{e.Rows, starts}, Op: m,
		}, extend(one, 1, tile))
		return &exec.Node{Inputs: l.indexed(b, rows, starts).Nodes()}
	}).Inputs)
}

// merge is the rows of the second level. Its inputs are those of the first, and where each bucket starts in its own. It
// is only read by its own stage, a tile at a time.
type merge struct {
	Layout // of the first level
	group  int64
}

// runs returns the region of the first level's rows that holds some words of the runs behind a region of the second.
func (m merge) runs(r chunk.Region, words chunk.Span) chunk.Region {
	groups := r[len(r)-2]
	first := groups.Start * m.group
	return extend(r[:len(r)-2], chunk.Range(first, min((groups.Last()+1)*m.group, m.Runs)-first), words)
}

func (m merge) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], m.runs(r, chunk.Range(0, m.TailStart())))
	need(n.Inputs[1], r.With(len(r)-1, chunk.Range(0, m.Buckets+1)))
}

// Guess names an equal share of each run in the group.
func (m merge) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	share := float64(r[len(r)-1].Count) / float64(m.group*m.Run)
	need(n.Inputs[0], m.runs(r, chunk.Range(0, int64(math.Ceil(share*float64(m.TailStart()))))))
	need(n.Inputs[1], r.With(len(r)-1, chunk.Range(0, m.Buckets+1)))
}

func (m merge) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	table, err := ReadWords(t, n.Inputs[1], r.With(len(r)-1, chunk.Range(0, m.Buckets+1)))
	if err != nil {
		return err
	}
	starts, wanted := strided.As[int64](table.Data), r[len(r)-1]
	end := max(min(wanted.Last()+1, starts[m.Buckets]), wanted.Start)
	tile := kernel.Words{Data: dst.Data, Width: n.Size()}
	clear(tile.Slice(end-wanted.Start, wanted.Count).Data)
	// The offsets of so many buckets in every run of the group fit beside a tile's words.
	most := max(t.Work.Free()/8/n.Size()/m.group-1, 1)
	for at := wanted.Start; at < end && err == nil; {
		first := BucketAt(starts, at)
		buckets := chunk.Range(first, min(BucketAt(starts, end-1)+1-first, most))
		to := min(starts[buckets.Last()+1], end)
		err = m.readBuckets(t, n.Inputs[0], r, buckets, at-starts[first], tile.Slice(at-wanted.Start, to-wanted.Start))
		at = to
	}
	return err
}

// readBuckets fills dst with the words of some buckets of a group, but for some at their start.
func (m merge) readBuckets(t *exec.Task, rows *exec.Node, r chunk.Region, buckets chunk.Span, skip int64, dst kernel.Words) error {
	defer t.Work.Release(t.Work.Mark())
	table := m.runs(r, chunk.Range(m.Run+buckets.Start, buckets.Count+1))
	runs := table[len(r)-2]
	offsets := t.Work.Words(table.Shape().Size(), dst.Width)
	if _, err := t.ReadDense(rows, table, offsets.Data); err != nil {
		return err
	}
	// eachFragment gives the part of each fragment that is wanted: its place in its run, and in dst.
	eachFragment := func(do func(run, from, to, count int64)) {
		at := -skip
		for bucket := range buckets.Count {
			for run := range runs.Count {
				i := run*(buckets.Count+1) + bucket
				start, length := offsets.At(i).Hi, offsets.At(i+1).Hi-offsets.At(i).Hi
				if from, to := max(at, 0), min(at+length, dst.Len()); from < to {
					do(run, start+from-at, from, to-from)
				}
				at += length
			}
		}
	}
	// The wanted parts of one run follow each other there.
	stretches := make([]chunk.Span, runs.Count)
	eachFragment(func(run, from, _, count int64) {
		stretches[run] = chunk.Range(from-stretches[run].Count, stretches[run].Count+count)
	})
	read, batch, next := t.Work.Words(dst.Len(), dst.Width), t.Batch(rows), make([]int64, runs.Count+1)
	for run, stretch := range stretches {
		next[run+1] = next[run] + stretch.Count
		region := extend(r[:len(r)-2], chunk.Range(runs.At(int64(run)), 1), stretch)
		if err := batch.Add(region, strided.Dense(read.Slice(next[run], next[run+1]).Data, dst.Width, region.Shape())); err != nil {
			return err
		}
	}
	if err := batch.Flush(); err != nil {
		return err
	}
	eachFragment(func(run, _, to, count int64) {
		copy(dst.Slice(to, to+count).Data, read.Slice(next[run], next[run]+count).Data)
		next[run] += count
	})
	return nil
}

// groupStarts is where each bucket starts in each merged run: the sum of its offsets in the group's runs. It is only
// read by its own stage, a tile at a time.
type groupStarts struct{ merge merge }

func (g groupStarts) offsets(r chunk.Region) chunk.Region {
	buckets := r[len(r)-1]
	buckets.Start += g.merge.Run
	return g.merge.runs(r, buckets)
}

func (g groupStarts) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], g.offsets(r))
}

func (g groupStarts) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	all, sums := g.offsets(r), strided.As[int64](dst.Data)
	clear(sums)
	room := t.Work.Words(min(all.Shape().Size(), t.Work.Free()/n.Inputs[0].Size()), n.Inputs[0].Size())
	for box := range strided.Cells(all.Shape(), strided.Fit(all.Shape(), nil, room.Len())) {
		if _, err := t.ReadDense(n.Inputs[0], all.Sub(box), room.Data); err != nil {
			return err
		}
		buckets := box[len(box)-1]
		for i := range box.Shape().Size() {
			sums[buckets.At(i%buckets.Count)] += room.At(i).Hi
		}
	}
	return nil
}
