package exchange

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// assembly is the result of a gather. Its inputs are the replies, the rows of requests, and where each fragment of the
// replies ends.
type assembly struct{ Gather }

func (a assembly) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], r.With(a.axis, chunk.Range(0, n.Shape[a.axis])))
	a.needTables(n, a.runs(r[a.axis]), need)
}

func (a assembly) needTables(n *exec.Node, runs chunk.Span, need exec.Need) {
	need(n.Inputs[1], chunk.Region{runs, chunk.Range(a.Run, a.Row()-a.Run)})
	need(n.Inputs[2], chunk.Region{runs, chunk.Range(0, a.Buckets)})
}

// Guess names as many replies as the runs have, wherever they are.
func (a assembly) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	runs := a.runs(r[a.axis])
	first := runs.Start * a.Run
	need(n.Inputs[0], r.With(a.axis, chunk.Range(first, min(runs.Count*a.Run, n.Shape[a.axis]-first))))
	a.needTables(n, runs, need)
}

func (a assembly) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	all := chunk.Grid{Shape: chunk.Shape{n.Shape[a.axis]}, Cell: chunk.Shape{a.Run}}
	for o := range all.Overlaps(chunk.Region{r[a.axis]}) {
		places := dst.Range(a.axis, o.InRegion[0].Start, o.InRegion[0].Count)
		inRun := r.With(a.axis, o.InCell[0])
		for box := range a.sections(inRun) {
			if err := a.readRun(t, n, o.Cell, inRun.Sub(box), places.Box(box)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readRun reads a region that lies in one section and one run, and counts from the start of that run.
func (a assembly) readRun(t *exec.Task, n *exec.Node, run int64, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	step, wanted := batchOf(t.Work.Free()), r[a.axis]
	rows, next, err := a.fetch(t, n, run, r)
	if err != nil {
		return err
	}
	buckets, err := a.readBuckets(t, n.Inputs[1], run, wanted.Last()+1)
	if err != nil {
		return err
	}
	batch := strided.As[int64](t.Work.Take(8 * step))
	passed := int64(0) // the indices whose rows next has gone past
	for done := int64(0); done < wanted.Count; done += step {
		indices := batch[:min(step, wanted.Count-done)]
		for i := range indices {
			for at := wanted.At(done + int64(i)); passed < at; passed++ {
				next[buckets[passed]]++
			}
			indices[i] = next[buckets[passed]]
		}
		a.pick(t, dst.Range(a.axis, done, int64(len(indices))), rows, indices)
	}
	return nil
}

// fetch reads a run's replies into the workspace, grouped by bucket, and returns where each group starts.
func (a assembly) fetch(t *exec.Task, n *exec.Node, run int64, r chunk.Region) (rows strided.Array, starts []int64, err error) {
	offsets, err := ReadWords(t, n.Inputs[1], chunk.Region{chunk.Range(run, 1), chunk.Range(a.Run, a.Buckets+1)})
	if err != nil {
		return rows, nil, err
	}
	ends, err := ReadWords(t, n.Inputs[2], chunk.Region{chunk.Range(run, 1), chunk.Range(0, a.Buckets)})
	if err != nil {
		return rows, nil, err
	}
	shape := r.Shape().With(a.axis, offsets.At(a.Buckets).Hi)
	rows = strided.Dense(t.Work.Take(shape.Size()*n.Size()), n.Size(), shape)
	batch, starts := t.Batch(n.Inputs[0]), make([]int64, a.Buckets)
	for bucket := range a.Buckets {
		starts[bucket] = offsets.At(bucket).Hi
		count := offsets.At(bucket+1).Hi - starts[bucket]
		if count == 0 {
			continue
		}
		fragment := r.With(a.axis, chunk.Range(ends.At(bucket).Hi-count, count))
		if err := batch.Add(fragment, rows.Range(a.axis, starts[bucket], count)); err != nil {
			return rows, nil, err
		}
	}
	return rows, starts, batch.Flush()
}
