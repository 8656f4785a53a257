package exchange

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// Search is a plan to look keys up in a sorted table that no task can hold. It takes the three passes of a Gather. A
// request is a key, its bucket is the block of the table that it falls in, and its reply is found in that block.
type Search struct {
	Gather
	kind kernel.Search
}

const keyBytes = 8

// PlanSearch sizes a search for count keys in a table of some length. It reports false if tasks are too small for one.
func PlanSearch(b exec.Budget, kind kernel.Search, length, count int64) (Search, bool) {
	s := Search{Gather{section: chunk.Shape{1}}, kind}
	mostRun, mostBlock := max(min(b.Tile()*3/4/(keyBytes+bucketBytes), b.Work()*2/3/(keyBytes+bucketBytes), 1<<27), 1), b.Work()/2/keyBytes
	wanted := max(min(mostRun, count)*keyBytes/FragmentBytes, 1)
	s.block = min(max(length/wanted, leastBlockBytes/2/keyBytes), mostBlock)
	s.block = max(s.block, strided.CeilDiv(length, max(min(MaxBuckets, b.Tile()/8/keyBytes), 1)))
	s.Buckets = strided.CeilDiv(length, s.block)
	s.Runs = strided.CeilDiv(count, min(max(runBytes, s.Buckets*FragmentBytes)/keyBytes, mostRun))
	s.Run = strided.CeilDiv(count, s.Runs)
	s.Tail = strided.CeilDiv(s.Run*bucketBytes, keyBytes)
	return s, s.block <= mostBlock
}

// Find returns the answer for each key. The table and the keys are int64 along one axis, and d is the answers' type.
func (s Search) Find(b *exec.Builder, name string, d chunk.DType, table, keys *exec.Node) *exec.Node {
	table = b.SpillIfHeavy(table)
	firsts := b.Spill(view.Slice(b, table, 0, 0, s.block, s.Buckets))
	e := New(b, s.Layout, nil, exec.Node{Name: "request", DType: chunk.Int64, Inputs: []*exec.Node{b.SpillIfHeavy(keys), firsts}, Op: soughtKeys{s}})
	answers := b.SpillTiles(exec.Node{
		Name: "reply", DType: d, Shape: keys.Shape, Inputs: append(e.Merged(b).Nodes(), table), Heavy: true, Op: foundKeys{replies{s.Gather}, s.kind},
	}, chunk.Shape{min(max(runBytes/keyBytes, 4*s.block), b.Tile()/keyBytes, keys.Shape[0])})
	return b.Add(exec.Node{
		Name: name, DType: d, Shape: keys.Shape, Grain: chunk.Shape{s.Run},
		Inputs: []*exec.Node{answers, e.Rows, fragmentEnds(b, e)}, Heavy: true, Op: assembly{s.Gather},
	})
}

// soughtKeys is the rows of a search's exchange. Its inputs are the keys, and the first key of each block of the table.
type soughtKeys struct{ Search }

func (q soughtKeys) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	requests{Layout: q.Layout}.Needs(n, r, need)
	need(n.Inputs[1], chunk.Whole(n.Inputs[1].Shape))
}

func (q soughtKeys) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	span, row, step := requests{Layout: q.Layout}.source(n, r), kernel.Words{Data: dst.Data, Width: keyBytes}, batchOf(t.Work.Free())
	firsts, err := ReadWords(t, n.Inputs[1], chunk.Whole(n.Inputs[1].Shape))
	if err != nil {
		return err
	}
	read, err := t.ReadDense(n.Inputs[0], chunk.Region{span}, t.Work.Take(span.Count*keyBytes))
	if err != nil {
		return err
	}
	tail := row.Slice(q.TailStart(), q.Row()).Data
	clear(tail)
	keys, buckets := strided.As[int64](read.Data), strided.As[uint16](tail)[:span.Count]
	ranks, starts := strided.As[int64](t.Work.Take(8*step)), make([]int64, q.Buckets+1)
	for at := int64(0); at < span.Count; at += step {
		some := keys[at:min(at+step, span.Count)]
		q.kind.Ranks(ranks, some, strided.As[int64](firsts.Data))
		for i, rank := range ranks[:len(some)] {
			bucket := max(rank-1, 0)
			buckets[at+int64(i)] = uint16(bucket)
			starts[bucket+1]++
		}
	}
	for bucket := range q.Buckets {
		starts[bucket+1] += starts[bucket]
	}
	next, grouped := slices.Clone(starts), strided.As[int64](row.Data)
	for i, bucket := range buckets {
		grouped[next[bucket]] = keys[i]
		next[bucket]++
	}
	q.Finish(row, starts)
	return nil
}

// foundKeys is replies for a search.
type foundKeys struct {
	replies
	kind kernel.Search
}

func (p foundKeys) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	e, table, wanted := p.Of(n.Inputs), n.Inputs[3], r[0]
	ranks, err := e.ReadRanks(t, nil)
	if err != nil {
		return err
	}
	defer t.Work.Release(t.Work.Mark())
	room := t.Work.Take(p.block * keyBytes)
	asked := t.Work.Words(min(t.Work.Free()/keyBytes, 4*indexBatch), keyBytes)
	for done := int64(0); done < wanted.Count; {
		bucket := BucketAt(ranks, wanted.At(done))
		first := bucket * p.block
		block, err := t.ReadDense(table, chunk.Region{chunk.Range(first, min(p.block, table.Shape[0]-first))}, room)
		if err != nil {
			return err
		}
		err = e.Stream(t, nil, bucket, wanted.At(done)-ranks[bucket], wanted.Last()+1-ranks[bucket], asked, func(keys kernel.Words) error {
			p.answer(dst.Data[done*dst.Size:], strided.As[int64](keys.Data), strided.As[int64](block.Data), first)
			done += keys.Len()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// answer looks keys up in the block that starts at some place in the table.
func (p foundKeys) answer(answers []byte, keys, block []int64, first int64) {
	if p.kind == kernel.Member {
		kernel.Members(strided.As[bool](answers), keys, block)
		return
	}
	ranks := strided.As[int64](answers)[:len(keys)]
	p.kind.Ranks(ranks, keys, block)
	for i := range ranks {
		ranks[i] += first
	}
}
