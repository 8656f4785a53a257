package exchange

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// requests is the rows of a gather's exchange: each run of indices, grouped by the block that they point into.
type requests struct {
	Layout
	block, length int64
}

func (q requests) source(n *exec.Node, r chunk.Region) chunk.Span {
	count := n.Inputs[0].Shape[0]
	from := min(r[0].Start*q.Run, count)
	return chunk.Range(from, min(r[0].Count*q.Run, count-from))
}

func (q requests) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], chunk.Region{q.source(n, r)})
}

func (q requests) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	span, row, step := q.source(n, r), kernel.Words{Data: dst.Data, Width: requestBytes}, batchOf(t.Work.Free())
	tail := row.Slice(q.TailStart(), q.Row()).Data
	clear(tail)
	buckets, places := strided.As[uint16](tail)[:span.Count], strided.As[int32](t.Work.Take(span.Count*requestBytes))
	buf, starts := t.Work.Take(8*step), make([]int64, q.Buckets+1)
	for at := int64(0); at < span.Count; at += step {
		indices, err := t.ReadDense(n.Inputs[0], chunk.Region{span.Sub(at, min(step, span.Count-at))}, buf)
		if err == nil {
			err = q.locate(strided.As[int64](indices.Data), buckets[at:], places[at:], starts[1:])
		}
		if err != nil {
			return err
		}
	}
	for bucket := range q.Buckets {
		starts[bucket+1] += starts[bucket]
	}
	next, grouped := slices.Clone(starts), strided.As[int32](row.Data)
	for i, bucket := range buckets {
		grouped[next[bucket]] = places[i]
		next[bucket]++
	}
	q.Finish(row, starts)
	return nil
}

// locate finds each index's bucket and its place in that, and counts the indices of each bucket.
func (q requests) locate(indices []int64, buckets []uint16, places []int32, counts []int64) error {
	for i, index := range indices {
		if index < -q.length || index >= q.length {
			return fmt.Errorf("take: index %d is out of bounds for a length of %d", index, q.length)
		} else if index < 0 {
			index += q.length
		}
		bucket := index / q.block
		buckets[i], places[i] = uint16(bucket), int32(index-bucket*q.block)
		counts[bucket]++
	}
	return nil
}
