package sorting

import (
	"math"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/generate"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// The external sort reads a lane twice and spills it once, or twice if its exchange needs a second level:
//
//  1. sample: a few words from all along the lane are sorted, and every so many is a splitter between two buckets.
//  2. partition: the words go through an exchange with those buckets.
//  3. buckets (see buckets.go): any range of ranks is read by sorting the buckets that overlap it.
//
// A word so common that it is a splitter twice gets a bucket of its own, which needs no sorting whatever its size.
const (
	samplesPerBucket = 16
	samplesPerTask   = 1024
	// samplesPerRead are read as one strided region, which costs one round trip if it is on another worker.
	samplesPerRead = 128
	// cardCopies is how many times its size a run takes on a card, with its buckets' numbers and a sort's spare room.
	cardCopies = 6
)

// split is how the lanes of an external sort are cut.
type split struct {
	encode kernel.Codec
	exchange.Layout
}

// bucketRoom returns the words in the largest bucket that can be sorted in a workspace.
func bucketRoom(work, width int64) int64 { return (work - slack) / (2 * width) }

func newSplit(b *exec.Builder, encode kernel.Codec, length int64) split {
	width := encode.Width()
	room, area := min(b.Tile(), b.Work()-slack, 1<<30)/width, float64(length)*exchange.FragmentBytes/float64(width)
	run := min(max(int64(math.Sqrt(8*area)), 16<<20/width), room)
	bucket := min(max(int64(area/float64(run)), 1<<20/width), bucketRoom(b.Work(), width)/4)
	if onCard := b.Card.Task / cardCopies / width; onCard > 0 { // a card wants as much as possible in one launch
		run, bucket = max(min(room, onCard), run), max(min(bucketRoom(b.Work(), width)/4, onCard), bucket)
	}
	s := split{encode: encode}
	// Every row ends with the offsets of its buckets. Where that matters, they may take a thirty-second of it.
	s.Buckets = max(min(strided.CeilDiv(length, bucket), max(min(exchange.MaxBuckets, room/8), room/32)), 2)
	s.Runs = strided.CeilDiv(length, min(run, room-s.Buckets-1))
	s.Run = strided.CeilDiv(length, s.Runs)
	if length/s.Buckets > bucketRoom(b.Work(), width) && length*width > 1<<30 {
		b.Warn("sorting lanes of %s in tasks of %s will be far slower than the disk; give it more --memory or fewer --threads",
			humanize.IBytes(uint64(length)*uint64(encode.DType.Size())), humanize.IBytes(uint64(b.Budget)))
	}
	return s
}

func (s sorting) external(b *exec.Builder, x *exec.Node) *exec.Node {
	if s.fitsCard(b, x) {
		return s.onCard(b, x)
	}
	type key struct {
		x      *exec.Node
		encode kernel.Codec
	}
	// The values and the positions of one topk share all but the last step.
	shared := *b.Once(key{x, s.encode}, func() *exec.Node { return newSplit(b, s.encode, laneLength(x)).spill(b, x) })
	op := shared.Op.(buckets)
	op.sorting = s
	shared.Name, shared.DType, shared.Op = s.name, s.result(), op
	// A bucket at either end of a read is fetched for its neighbour too, so a read should span several.
	grain := min(2*strided.CeilDiv(laneLength(x), op.Buckets), b.Tile()/s.result().Size())
	shared.Grain = extend(strided.Ones(x.Rank()-1), grain)
	return b.Add(shared)
}

// spill builds all that the buckets node reads, and returns that node unfinished.
func (s split) spill(b *exec.Builder, x *exec.Node) *exec.Node {
	x = alongLanes(b, x, s.Run, s.Run)
	word, lead, last := s.encode.WordType(), leading(x.Shape), x.Rank()-1

	each := max(min(samplesPerBucket, laneLength(x)/s.Buckets/4), 1)
	shape := extend(lead, each*s.Buckets)
	samples := b.SpillTiles(exec.Node{Name: "sample", DType: word, Shape: shape, Inputs: []*exec.Node{x}, Op: sample{s.encode}},
		strided.Fit(shape, nil, min(samplesPerTask, b.Tile()/word.Size())))
	samples = newSorting("splitters", word, false, kernel.Keys, false).sorted(b, samples)
	splitters := b.Spill(view.Slice(b, samples, last, each, each, s.Buckets-1))

	e := exchange.New(b, s.Layout, lead, exec.Node{Name: "partition", DType: word, Inputs: []*exec.Node{x, splitters}, Op: partition{s}})
	return &exec.Node{Shape: x.Shape, Inputs: append(e.Merged(b).Nodes(), splitters), Heavy: true, Op: buckets{split: s}}
}

// sample takes about one word from each of many equal stretches of a lane. Each read has a start and a step of its own, so
// the places follow no pattern in the data.
type sample struct{ encode kernel.Codec }

func (sample) stretch(n *exec.Node) int64 { return laneLength(n.Inputs[0]) / laneLength(n) }

func (s sample) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	span := r[len(r)-1]
	need(n.Inputs[0], extend(leading(r), chunk.Range(span.Start*s.stretch(n), span.Count*s.stretch(n))))
}

func (s sample) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	span := r[len(r)-1]
	need(n.Inputs[0], extend(leading(r), chunk.Span{Start: span.Start * s.stretch(n), Step: s.stretch(n), Count: span.Count}))
}

func (s sample) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, span, stretch := n.Inputs[0], r[len(r)-1], s.stretch(n)
	each := max(min(samplesPerRead, laneLength(n)/16), 1)
	room := make([]byte, each*x.Size())
	return eachLane(r, 1, dst, func(lane chunk.Region, dst strided.Array) error {
		words, _ := dst.Bytes()
		for at := int64(0); at < span.Count; at += each {
			places := scattered(span.At(at), min(each, span.Count-at), stretch)
			elements, err := t.ReadDense(x, extend(lane, places), room)
			if err != nil {
				return err
			}
			for i := range places.Count {
				s.encode.Encode(words[(at+i)*n.Size():], elements.Data[i*x.Size():][:x.Size()], places.At(i))
			}
		}
		return nil
	})
}

// scattered returns count places that are spread over as many stretches, from some stretch on.
func scattered(first, count, stretch int64) chunk.Span {
	random := func(salt, below int64) int64 { return int64(generate.Mix(uint64(2*first+salt)) % uint64(below)) }
	step := stretch - random(1, stretch/count+1)/2
	return chunk.Span{Start: first*stretch + random(2, count*stretch-(count-1)*step), Step: step, Count: count}
}

// readSplitters reads a lane's splitters, and moves the repeats of one to the next word, which leaves the repeated
// word alone in its bucket.
func readSplitters(t *exec.Task, n *exec.Node, lane chunk.Region) (kernel.Words, error) {
	splitters, err := exchange.ReadWords(t, n, extend(lane, chunk.Range(0, laneLength(n))))
	for i := splitters.Len() - 1; i > 0; i-- {
		if word := splitters.At(i); word == splitters.At(i-1) {
			word, _ = splitters.Next(word)
			splitters.Set(i, word)
		}
	}
	return splitters, err
}

// partition is the rows of the exchange: the words of each run, by bucket.
type partition struct{ split }

func (p partition) source(n *exec.Node, r chunk.Region) chunk.Region {
	runs := r[len(r)-2]
	from := min(runs.Start*p.Run, laneLength(n.Inputs[0]))
	return extend(r[:len(r)-2], chunk.Range(from, min(runs.Count*p.Run, laneLength(n.Inputs[0])-from)))
}

func (p partition) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], p.source(n, r))
	need(n.Inputs[1], extend(r[:len(r)-2], chunk.Range(0, p.Buckets-1)))
}

func (p partition) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, source := n.Inputs[0], p.source(n, r)
	lane, span := leading(source), source[len(source)-1]
	splitters, err := readSplitters(t, n.Inputs[1], lane)
	if err != nil {
		return err
	}
	defer t.Work.Release(t.Work.Mark())
	row, scratch := kernel.Words{Data: dst.Data, Width: n.Size()}, t.Work.Words(span.Count, n.Size())
	step := max(batchBytes/n.Size(), x.Grain[len(lane)])
	for at := int64(0); at < span.Count; at += step {
		elements, err := t.ReadDense(x, extend(lane, span.Sub(at, min(step, span.Count-at))), scratch.Data)
		if err != nil {
			return err
		}
		p.encode.Encode(row.Data[at*row.Width:], elements.Data, span.At(at))
	}
	starts := make([]int64, p.Buckets+1)
	words := row.Slice(0, span.Count)
	over, err := t.Offload.Try(p, int64(len(words.Data)), func(d exec.Device) (bool, error) { return d.Partition(words, splitters, starts) })
	if !over {
		kernel.Partition(words, scratch, splitters, starts)
	}
	p.Finish(row, starts)
	return err
}
