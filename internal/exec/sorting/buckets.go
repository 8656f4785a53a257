package sorting

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// buckets is the sorted lane of an external sort. Its inputs are the exchange's nodes and the splitters.
type buckets struct {
	split
	sorting sorting
}

func (buckets) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	for _, input := range n.Inputs {
		need(input, extend(leading(r), chunk.Whole(input.Shape[len(r)-1:])...))
	}
}

// Guess names an equal share of every run.
func (s buckets) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	s.Of(n.Inputs).Guess(leading(r), r[len(r)-1].Count, need)
}

func (s buckets) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	width := n.Inputs[0].Size()
	room := bucketRoom(t.Work.Free(), width)
	all := t.Work.Words(2*room, width)
	b := bucket{buckets: s, t: t, n: n, wanted: r[len(r)-1], all: all, words: all.Slice(0, room), scratch: all.Slice(room, 2*room)}
	return eachLane(r, 1, dst, func(lane chunk.Region, dst strided.Array) error {
		b.lane, b.dst = lane, dst
		return b.readLane()
	})
}

// bucket is the state of a read of some ranks of one lane, at one of its buckets.
type bucket struct {
	buckets
	t      *exec.Task
	n      *exec.Node
	lane   chunk.Region
	number int64
	wanted chunk.Span
	dst    strided.Array
	// words and scratch are the halves of all.
	all, words, scratch kernel.Words
}

func (b *bucket) readLane() error {
	ranks, err := b.Of(b.n.Inputs).ReadRanks(b.t, b.lane)
	if err != nil {
		return err
	}
	splitters, err := readSplitters(b.t, b.n.Inputs[3], b.lane)
	if err != nil {
		return err
	}
	for i := int64(0); i < b.wanted.Count && err == nil; i = b.wanted.Below(ranks[b.number+1]) {
		b.number = exchange.BucketAt(ranks, b.wanted.At(i))
		rank, count := ranks[b.number], ranks[b.number+1]-ranks[b.number]
		if word, alone := onlyWord(splitters, b.number); alone {
			b.fill(word, rank, count)
		} else if together := b.together(ranks, splitters); together > 1 {
			err = b.emitTogether(ranks[b.number : b.number+together+1])
		} else {
			err = b.narrow(interval{}, rank, count, count)
		}
	}
	return err
}

// onlyWord returns the one word that a bucket's splitters allow, if they allow no other.
func onlyWord(splitters kernel.Words, number int64) (kernel.Pair, bool) {
	if number == 0 {
		return kernel.Pair{}, false
	}
	word := splitters.At(number - 1)
	next, exists := splitters.Next(word)
	return word, !exists || number < splitters.Len() && next == splitters.At(number)
}

// Small buckets are fetched together, up to these limits, so that a task waits for the network less often.
const togetherBytes, togetherBuckets = 32 << 20, 32

// together returns how many buckets from this one on are wanted, need sorting, and fit the workspace at once with room
// to sort the largest.
func (b *bucket) together(ranks []int64, splitters kernel.Words) (count int64) {
	room, largest := min(b.all.Len(), togetherBytes/b.all.Width), int64(0)
	for number := b.number; count < togetherBuckets && number < b.Buckets; number++ {
		if largest = max(largest, ranks[number+1]-ranks[number]); ranks[number+1]-ranks[b.number]+largest > room {
			break
		}
		if _, alone := onlyWord(splitters, number); alone || b.wanted.Below(ranks[number]) == b.wanted.Below(ranks[number+1]) {
			break
		}
		count++
	}
	return count
}

// emitTogether writes the results of the buckets from this one on that start and end at some ranks, and goes to the last.
func (b *bucket) emitTogether(ranks []int64) error {
	err := b.Of(b.n.Inputs).ReadBuckets(b.t, b.lane, b.number, ranks, b.all)
	scratch := b.all.Slice(ranks[len(ranks)-1]-ranks[0], b.all.Len())
	for i := 1; i < len(ranks) && err == nil; i++ {
		err = b.emit(b.all.Slice(ranks[i-1]-ranks[0], ranks[i]-ranks[0]), scratch, ranks[i-1])
	}
	b.number += int64(len(ranks)) - 2
	return err
}

// among returns the wanted ranks among count ranks from rank on, counted from there, and their places in dst.
func (b *bucket) among(rank, count int64) (chunk.Span, strided.Array) {
	from, to := b.wanted.Below(rank), b.wanted.Below(rank+count)
	span := b.wanted.Sub(from, to-from)
	span.Start -= rank
	return span, b.dst.Range(0, from, to-from)
}

// fill writes the result of one word for count ranks.
func (b *bucket) fill(word kernel.Pair, rank, count int64) {
	_, dst := b.among(rank, count)
	b.words.Set(0, word)
	b.sorting.finish(b.scratch.Data, b.words.Slice(0, 1))
	strided.Fill(dst, b.scratch.Data[:dst.Size])
}

// emit sorts words, whose ranks start at rank, and writes the results that are wanted.
func (b *bucket) emit(words, scratch kernel.Words, rank int64) error {
	span, dst := b.among(rank, words.Len())
	if err := sortWords(b.t, b, words, scratch, words.Len(), span.Start, span.Last()+1); err != nil {
		return err
	}
	b.sorting.deliver(dst, words.Slice(span.Start, span.Last()+1), span.Step, scratch.Data)
	return nil
}

// stream reads the bucket's fragments into buf, and calls full each time that is full, and at the end.
func (b *bucket) stream(buf kernel.Words, full func(kernel.Words) error) error {
	return b.Of(b.n.Inputs).Stream(b.t, b.lane, b.number, 0, math.MaxInt64, buf, full)
}

// interval is the words strictly between two bounds, either of which may be absent.
type interval struct{ above, below *kernel.Pair }

// scan calls do for each of the bucket's words in an interval.
func (b *bucket) scan(in interval, do func(kernel.Pair)) error {
	return b.stream(b.scratch, func(words kernel.Words) error {
		for i := range words.Len() {
			if word := words.At(i); (in.above == nil || in.above.Less(word)) && (in.below == nil || word.Less(*in.below)) {
				do(word)
			}
		}
		return nil
	})
}

// narrow writes the results for the count words in an interval of a bucket of total words. If they are too many for
// the workspace, it splits them at the median of a sample, which takes two more passes over the bucket.
func (b *bucket) narrow(in interval, rank, count, total int64) error {
	if span, _ := b.among(rank, count); span.Count == 0 {
		return nil
	}
	step, seen := strided.CeilDiv(count, b.words.Len()), int64(0)
	if count == total && step == 1 {
		return b.stream(b.words, func(words kernel.Words) error { return b.emit(words, b.scratch, rank) })
	}
	err := b.scan(in, func(word kernel.Pair) {
		if seen%step == 0 {
			b.words.Set(seen/step, word)
		}
		seen++
	})
	if err != nil {
		return err
	}
	kept := b.words.Slice(0, strided.CeilDiv(count, step))
	if step == 1 {
		return b.emit(kept, b.scratch, rank)
	}
	middle := kept.Len() / 2
	kernel.Sort(kept, b.scratch, kept.Len(), middle, middle+1)
	pivot := kept.At(middle)
	var less, equal int64
	err = b.scan(in, func(word kernel.Pair) {
		if word.Less(pivot) {
			less++
		} else if word == pivot {
			equal++
		}
	})
	if err == nil {
		b.fill(pivot, rank+less, equal)
		err = b.narrow(interval{in.above, &pivot}, rank, less, total)
	}
	if err != nil {
		return err
	}
	return b.narrow(interval{&pivot, in.below}, rank+less+equal, count-less-equal, total)
}
