package format

import (
	"context"
	"iter"
	"os"
	"slices"

	"outcore/chunk"
	"outcore/internal/base/host"
)

// Chunks that follow each other in a file are read ahead together, as one run.
const (
	// mostGap is the most bytes between two chunks of a run.
	mostGap = 32 << 10
	// heldRuns is how many fetched runs a task keeps.
	heldRuns = 4
)

// runs yields the ranges of the file that hold the first chunks of a region, with the chunks' own ranges. A run of
// several has at most some bytes.
func (c *Chunks) runs(ctx context.Context, r chunk.Region, most int64) iter.Seq2[byteRange, []byteRange] {
	return func(yield func(byteRange, []byteRange) bool) {
		var run byteRange
		var members []byteRange
		grid, index, count := chunk.Grid{Shape: c.Stored.Shape, Cell: c.Stored.Cell}, make([]int64, len(r)), 0
		for o := range grid.Overlaps(r) {
			c.indexOf(index, r, o)
			k, err := c.Map.Locate(ctx, index, nil)
			if count++; err != nil || count > mostStretches || ctx.Err() != nil {
				break
			} else if k.Absent || k.Offset < 0 || k.Length <= 0 || k.Length > c.File.Size-k.Offset {
				continue
			}
			next := byteRange{k.Offset, k.Offset + k.Length}
			follows := run.to <= next.from && next.from-run.to <= min(mostGap, k.Length) && next.to-run.from <= most
			if len(members) > 0 && !follows {
				if !yield(run, members) {
					return
				}
				members = members[:0]
			}
			if len(members) == 0 {
				run.from = next.from
			}
			run.to, members = next.to, append(members, next)
		}
		if len(members) > 0 {
			yield(run, members)
		}
	}
}

func (c *Chunks) warmFile(ctx context.Context, r chunk.Region) {
	opened, isOpen := c.File.local.(*os.File)
	if !isOpen || !c.Stored.Packed && r.Shape().Size() < c.Stored.Cell.Size() { // only a part of a plain chunk is read
		return
	}
	var bytes int64
	for run := range c.runs(ctx, r, mostWarm/16) {
		if bytes += run.to - run.from; bytes > mostWarm {
			return
		} else if run.to-run.from >= leastWarm && !host.IsCached(opened, run.to-1) {
			host.ReadAhead(opened, run.from, run.to-run.from)
		}
	}
}

func (c *Chunks) expectFile(r chunk.Region, w *Workspace) {
	if w.runs == nil {
		w.runs = map[page]page{}
	}
	var requests []Request
	for run, members := range c.runs(context.Background(), r, min(w.roomAhead()/heldRuns, RemoteBytes)) {
		if len(requests) == MostExpected || len(w.runs) > mostStretches {
			break
		}
		known := func(member byteRange) bool { return w.runs[page{c.File, member}].file != nil }
		if run.to-run.from > w.roomAhead() || !slices.ContainsFunc(members, func(member byteRange) bool { return !known(member) }) {
			continue
		}
		for _, member := range members {
			if !known(member) {
				w.runs[page{c.File, member}] = page{c.File, run}
			}
		}
		requests = append(requests, page{c.File, run}.request())
	}
	w.Expect(requests)
}

// fetchedRun is the bytes of a run.
type fetchedRun struct {
	page
	data []byte
}

// fetchedWith returns a remote chunk's bytes from its run, or nil if it is in none that is held or still expected.
func (w *Workspace) fetchedWith(ctx context.Context, member page) ([]byte, error) {
	run := w.runs[member]
	i := slices.IndexFunc(w.fetched, func(f fetchedRun) bool { return f.page == run })
	if i < 0 {
		if w.ahead.pending[run] == nil {
			return nil, nil
		}
		answer, err := w.Fetch(ctx, run.request())
		if err != nil {
			return nil, err
		}
		data := answer.([]byte)
		for room := w.roomAhead() - int64(len(data)); len(w.fetched) >= heldRuns || len(w.fetched) > 0 && w.fetchedBytes() > room; {
			w.fetched = slices.Delete(w.fetched, 0, 1)
		}
		w.fetched, i = append(w.fetched, fetchedRun{run, data}), len(w.fetched)
	}
	return w.fetched[i].data[member.from-run.from : member.to-run.from], nil
}

func (w *Workspace) fetchedBytes() (bytes int64) {
	for _, f := range w.fetched {
		bytes += int64(len(f.data))
	}
	return bytes
}
