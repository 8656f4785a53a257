package exchange

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// replies is the rows that a gather's requests ask for, in the order of their ranks. Its inputs are the exchange's
// nodes and the tensor. It is only read by its own stage, a section and a range of ranks at a time, so its tasks are
// even however many indices point into one block.
type replies struct{ Gather }

func (p replies) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	for _, table := range n.Inputs[:3] {
		need(table, chunk.Whole(table.Shape))
	}
	x := n.Inputs[3]
	need(x, r.With(p.axis, chunk.Range(0, x.Shape[p.axis])))
}

// Guess supposes that every block is asked for as many rows.
func (p replies) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	x, ranks := n.Inputs[3], r[p.axis]
	bucketOf := func(rank int64) int64 {
		return min(int64(float64(rank)/float64(n.Shape[p.axis])*float64(p.Buckets)), p.Buckets-1)
	}
	from, to := bucketOf(ranks.Start)*p.block, min((bucketOf(ranks.Last())+1)*p.block, x.Shape[p.axis])
	need(x, r.With(p.axis, chunk.Range(from, to-from)))
	p.Of(n.Inputs).Guess(nil, ranks.Count, need)
}

func (p replies) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	e, x, wanted := p.Of(n.Inputs), n.Inputs[3], r[p.axis]
	ranks, err := e.ReadRanks(t, nil)
	if err != nil {
		return err
	}
	defer t.Work.Release(t.Work.Mark())
	step := batchOf(t.Work.Free())
	buf, indices := t.Work.Take(p.block*p.section.Size()*x.Size()), strided.As[int64](t.Work.Take(8*step))
	asked := t.Work.Words(min(t.Work.Free()/requestBytes, 32*step), requestBytes)
	for done := int64(0); done < wanted.Count; {
		bucket := BucketAt(ranks, wanted.At(done))
		first := bucket * p.block
		block, err := t.ReadDense(x, r.With(p.axis, chunk.Range(first, min(p.block, x.Shape[p.axis]-first))), buf)
		if err != nil {
			return err
		}
		from, to := wanted.At(done)-ranks[bucket], wanted.Last()+1-ranks[bucket]
		err = e.Stream(t, nil, bucket, from, to, asked, func(words kernel.Words) error {
			for places := strided.As[int32](words.Data); len(places) > 0; {
				count := min(int64(len(places)), step)
				for i, place := range places[:count] {
					indices[i] = int64(place)
				}
				p.pick(t, dst.Range(p.axis, done, count), block, indices[:count])
				places, done = places[count:], done+count
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
