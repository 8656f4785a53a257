package sorting

import (
	"math"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/generate"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// The external sort reads a lane twice and spills it once:
//
//  1. sample: a few words from all along the lane are sorted, and every so many is a splitter between two buckets.
//  2. partition: the lane is cut into runs, and each run is spilled with its words grouped by bucket, followed by the
//     offset of each group.
//  3. Those offsets are spilled again, bucket by bucket, and summed to give the rank at which each bucket starts.
//  4. buckets (see buckets.go): any range of ranks is read by sorting the buckets that overlap it.
//
// A word so common that it is a splitter twice gets a bucket of its own, which needs no sorting whatever its size.
const (
	// fragmentBytes is the size aimed at for the part of a bucket that one run holds.
	fragmentBytes = 32 << 10
	// slowFragmentBytes is the size below which reading fragments takes most of a sort's time.
	slowFragmentBytes = 512
	maxBuckets        = 1 << 16
	samplesPerBucket  = 16
	samplesPerTask    = 1024
)

// split is how the lanes of an external sort are cut.
type split struct {
	encode             kernel.Codec
	run, runs, buckets int64
}

// bucketRoom returns the words in the largest bucket that can be sorted in a workspace.
func bucketRoom(work, width int64) int64 { return (work - slack) / (2 * width) }

func newSplit(b *exec.Builder, encode kernel.Codec, length int64) split {
	width := encode.Width()
	room, area := min(b.Tile(), b.Work()-slack, 1<<30)/width, float64(length)*fragmentBytes/float64(width)
	run := min(max(int64(math.Sqrt(8*area)), 16<<20/width), room)
	bucket := min(max(int64(area/float64(run)), 1<<20/width), bucketRoom(b.Work(), width)/4)
	s := split{encode: encode, buckets: max(min(strided.CeilDiv(length, bucket), maxBuckets, room/8), 2)}
	s.runs = strided.CeilDiv(length, min(run, room-s.buckets-1))
	s.run = strided.CeilDiv(length, s.runs)
	if slow := s.run*width/s.buckets < slowFragmentBytes || length/s.buckets > bucketRoom(b.Work(), width); slow && length*width > 1<<30 {
		b.Warn("sorting lanes of %s in tasks of %s will be far slower than the disk; give it more --memory or fewer --threads",
			humanize.IBytes(uint64(length)*uint64(encode.DType.Size())), humanize.IBytes(uint64(b.Budget)))
	}
	return s
}

func (s sorting) external(b *exec.Builder, x *exec.Node) *exec.Node {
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
	grain := min(2*strided.CeilDiv(laneLength(x), op.buckets), b.Tile()/s.result().Size())
	shared.Grain = extend(strided.Ones(x.Rank()-1), grain)
	return b.Add(shared)
}

// spill builds all that the buckets node reads, and returns that node unfinished.
func (s split) spill(b *exec.Builder, x *exec.Node) *exec.Node {
	x = alongLanes(b, x, s.run, s.run)
	word, lead, one, last := s.encode.WordType(), leading(x.Shape), strided.Ones(x.Rank()-1), x.Rank()-1

	each := max(min(samplesPerBucket, laneLength(x)/s.buckets/4), 1)
	shape := extend(lead, each*s.buckets)
	samples := b.SpillTiles(exec.Node{Name: "sample", DType: word, Shape: shape, Inputs: []*exec.Node{x}, Op: sample{s.encode}},
		strided.Fit(shape, nil, min(samplesPerTask, b.Tile()/word.Size())))
	samples = newSorting("splitters", word, false, kernel.Keys, false).sorted(b, samples)
	splitters := b.Spill(view.Slice(b, samples, last, each, each, s.buckets-1))

	row := s.run + s.buckets + 1
	runs := b.SpillTiles(exec.Node{
		Name: "partition", DType: word, Shape: extend(lead, s.runs, row), Inputs: []*exec.Node{x, splitters}, Op: partition{s},
	}, extend(one, 1, row))

	table := *view.MoveAxis(b, view.Slice(b, runs, last+1, s.run, 1, s.buckets+1), last, last+1)
	table.Name = "offsets"
	tile := strided.Fit(chunk.Shape{s.buckets + 1, s.runs}, chunk.Shape{1024, 1}, min(b.Tile(), 4<<20)/word.Size())
	offsets := b.SpillTiles(table, extend(one, tile...))
	ranks := b.Spill(b.Add(exec.Node{
		Name: "count buckets", DType: chunk.Int64, Shape: extend(lead, s.buckets+1), Inputs: []*exec.Node{offsets}, Op: bucketRanks{},
	}))
	return &exec.Node{Shape: x.Shape, Inputs: []*exec.Node{runs, offsets, ranks, splitters}, Heavy: true, Op: buckets{split: s}}
}

// sample takes one word from each of many equal stretches of a lane, at a place that follows no pattern in the data.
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
	span, stretch, room := r[len(r)-1], s.stretch(n), make([]byte, 16)
	return eachLane(r, 1, dst, func(lane chunk.Region, dst strided.Array) error {
		words, _ := dst.Bytes()
		for i := range span.Count {
			position := span.At(i)*stretch + int64(generate.Mix(uint64(span.At(i)+1))%uint64(stretch))
			element, err := t.ReadDense(n.Inputs[0], extend(lane, chunk.Range(position, 1)), room)
			if err != nil {
				return err
			}
			s.encode.Encode(words[i*n.Size():], element.Data, position)
		}
		return nil
	})
}

// readWords reads a small region of a node of words.
func readWords(t *exec.Task, n *exec.Node, r chunk.Region) (kernel.Words, error) {
	read, err := t.ReadDense(n, r, make([]byte, r.Shape().Size()*n.Size()))
	return kernel.Words{Data: read.Data, Width: n.Size()}, err
}

// readSplitters reads a lane's splitters, and moves the repeats of one to the next word, which leaves the repeated
// word alone in its bucket.
func readSplitters(t *exec.Task, n *exec.Node, lane chunk.Region) (kernel.Words, error) {
	splitters, err := readWords(t, n, extend(lane, chunk.Range(0, laneLength(n))))
	for i := splitters.Len() - 1; i > 0; i-- {
		if word := splitters.At(i); word == splitters.At(i-1) {
			word, _ = splitters.Next(word)
			splitters.Set(i, word)
		}
	}
	return splitters, err
}

// partition is a row for each run: its words by bucket, and then where each bucket starts and the last ends. It is
// only read by its own stage, a row at a time.
type partition struct{ split }

func (p partition) source(n *exec.Node, r chunk.Region) chunk.Region {
	runs := r[len(r)-2]
	from := min(runs.Start*p.run, laneLength(n.Inputs[0]))
	return extend(r[:len(r)-2], chunk.Range(from, min(runs.Count*p.run, laneLength(n.Inputs[0])-from)))
}

func (p partition) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], p.source(n, r))
	need(n.Inputs[1], extend(r[:len(r)-2], chunk.Range(0, p.buckets-1)))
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
	starts := make([]int64, p.buckets+1)
	words := row.Slice(0, span.Count)
	over, err := t.Offload.Try(p, int64(len(words.Data)), func(d exec.Device) (bool, error) { return d.Partition(words, splitters, starts) })
	if !over {
		kernel.Partition(words, scratch, splitters, starts)
	}
	clear(row.Slice(span.Count, p.run).Data)
	for i, start := range starts {
		row.Set(p.run+int64(i), kernel.Pair{Hi: start})
	}
	return err
}

// runBatch is how many runs' offsets are read at a time.
const runBatch = 4096

// bucketRanks is the rank at which each bucket starts: the sum of its offsets in all runs. It is only read by its own
// stage, in dense tiles.
type bucketRanks struct{}

func (bucketRanks) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], extend(r, chunk.Range(0, laneLength(n.Inputs[0]))))
}

func (bucketRanks) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	all, runs := r[len(r)-1], laneLength(n.Inputs[0])
	return eachLane(r, 1, dst, func(lane chunk.Region, dst strided.Array) error {
		bytes, _ := dst.Bytes()
		clear(bytes)
		ranks := strided.As[int64](bytes)
		for box := range strided.Cells(chunk.Shape{all.Count, runs}, chunk.Shape{16, runBatch}) {
			offsets, err := readWords(t, n.Inputs[0], extend(lane, all.Sub(box[0].Start, box[0].Count), box[1]))
			if err != nil {
				return err
			}
			for i := range offsets.Len() {
				ranks[box[0].At(i/box[1].Count)] += offsets.At(i).Hi
			}
		}
		return nil
	})
}
