// Package exchange moves records to where their keys say that they belong, by way of scratch files. It reads and
// writes only long stretches, however scattered the keys are, and so stands behind sorts, gathers and scatters.
//
// The records are cut into runs. A task groups one run by bucket and spills it as one row, followed by the offset of
// each group. Those offsets are spilled again, bucket by bucket, and summed to give the rank at which each bucket
// starts. A later task then streams any bucket from its fragments, one in each run.
//
// Where there are so many runs and buckets that the fragments are short, a second level (merge.go) first joins those of
// neighbouring runs.
//
// A tensor may have many lanes, each with an exchange of its own. The lanes are the leading axes of every node here.
package exchange

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

const (
	// FragmentBytes is the size aimed at for the part of a bucket that one run holds.
	FragmentBytes = 32 << 10
	// MaxBuckets is the most buckets that 16 bits can number.
	MaxBuckets = 1 << 16
	// runBatch is how many runs' offsets are read at a time.
	runBatch = 4096
)

// Layout is the size of an exchange. It counts words, which are the elements of its rows, of 4, 8 or 16 bytes. A record
// is a word, or several that stand together.
type Layout struct {
	Runs, Buckets int64
	// Run is the most words of records in a run.
	Run int64
	// Tail is the words at the end of each row that its writer keeps for its own use.
	Tail int64
}

// Row returns the words in a row.
func (l Layout) Row() int64 { return l.TailStart() + l.Tail }

// TailStart returns the words in a row before its tail.
func (l Layout) TailStart() int64 { return l.Run + l.Buckets + 1 }

// Finish completes a row whose records are grouped, given where each bucket starts and the last ends.
func (l Layout) Finish(row kernel.Words, starts []int64) {
	clear(row.Slice(starts[l.Buckets], l.Run).Data)
	for i, start := range starts {
		row.Set(l.Run+int64(i), kernel.Pair{Hi: start})
	}
}

// Exchange is the spills of an exchange.
type Exchange struct {
	Layout
	Rows    *exec.Node // (lanes..., run, word)
	Offsets *exec.Node // (lanes..., bucket and one more, run): where in its row each fragment starts
	Ranks   *exec.Node // (lanes..., bucket and one more): the words in all earlier buckets
}

// New spills an exchange. Partition is the node of its rows, without a shape; its Op is only ever read one whole row at
// a time, into an array that is all of its Data.
func New(b *exec.Builder, l Layout, lanes chunk.Shape, partition exec.Node) Exchange {
	one, runAxis := strided.Ones(len(lanes)), len(lanes)
	partition.Shape = extend(lanes, l.Runs, l.Row())
	rows := b.SpillTiles(partition, extend(one, 1, l.Row()))
	return l.indexed(b, rows, view.Slice(b, rows, runAxis+1, l.Run, 1, l.Buckets+1))
}

// indexed returns the exchange of some rows, given where each bucket starts in each of them.
func (l Layout) indexed(b *exec.Builder, rows, starts *exec.Node) Exchange {
	runAxis := rows.Rank() - 2
	lanes, table := rows.Shape[:runAxis], *view.MoveAxis(b, starts, runAxis, runAxis+1)
	table.Name = "offsets"
	tile := strided.Fit(chunk.Shape{l.Buckets + 1, l.Runs}, chunk.Shape{1024, 1}, min(b.Tile(), 4<<20)/starts.Size())
	offsets := b.SpillTiles(table, extend(strided.Ones(runAxis), tile...))
	ranks := b.Spill(b.Add(exec.Node{
		Name: "count buckets", DType: chunk.Int64, Shape: extend(lanes, l.Buckets+1), Inputs: []*exec.Node{offsets}, Op: bucketRanks{},
	}))
	return Exchange{l, rows, offsets, ranks}
}

// Nodes returns the inputs that a node needs in order to read buckets.
func (e Exchange) Nodes() []*exec.Node { return []*exec.Node{e.Rows, e.Offsets, e.Ranks} }

// Of returns the exchange whose Nodes are the first of some inputs. It has this layout, or is Merged from one that has.
func (l Layout) Of(inputs []*exec.Node) Exchange {
	if shape := inputs[0].Shape[inputs[0].Rank()-2:]; shape[0] != l.Runs {
		l = Layout{Runs: shape[0], Buckets: l.Buckets, Run: shape[1]}
	}
	return Exchange{l, inputs[0], inputs[1], inputs[2]}
}

// Guess names about what reading some words of each lane touches: an equal share of every run.
func (e Exchange) Guess(lanes chunk.Region, words int64, need exec.Need) {
	need(e.Rows, extend(lanes, chunk.Range(0, e.Runs), chunk.Range(0, min(strided.CeilDiv(words, e.Runs), e.Run))))
}

// ReadRanks returns the rank at which each bucket of a lane starts, and the last ends.
func (e Exchange) ReadRanks(t *exec.Task, lane chunk.Region) ([]int64, error) {
	ranks, err := ReadWords(t, e.Ranks, extend(lane, chunk.Range(0, e.Buckets+1)))
	return strided.As[int64](ranks.Data), err
}

// BucketAt returns the bucket that holds a rank.
func BucketAt(ranks []int64, rank int64) int64 {
	next, _ := slices.BinarySearch(ranks, rank+1)
	return int64(next) - 1
}

// Stream reads the words of a bucket from one place up to another, in the order of their runs. It calls full each time
// that they fill buf, and at the end.
func (e Exchange) Stream(t *exec.Task, lane chunk.Region, bucket, from, to int64, buf kernel.Words, full func(kernel.Words) error) error {
	batch, held := t.Batch(e.Rows), int64(0)
	flush := func() error {
		err := batch.Flush()
		if err == nil && held > 0 {
			err = full(buf.Slice(0, held))
		}
		held = 0
		return err
	}
	var passed int64 // the words in earlier fragments
	err := e.fragments(t, lane, bucket, func(run, start, length int64) (err error) {
		for at, end := max(from-passed, 0), min(to-passed, length); at < end && err == nil; {
			count := min(end-at, buf.Len()-held)
			r := extend(lane, chunk.Range(run, 1), chunk.Range(start+at, count))
			err = batch.Add(r, strided.Dense(buf.Data[held*buf.Width:], buf.Width, r.Shape()))
			if at, held = at+count, held+count; held == buf.Len() && err == nil {
				err = flush()
			}
		}
		passed += length
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}

// ReadBuckets reads whole buckets from one on, which start and end at some ranks, to the start of dst.
func (e Exchange) ReadBuckets(t *exec.Task, lane chunk.Region, first int64, ranks []int64, dst kernel.Words) error {
	batch, next, count := t.Batch(e.Rows), slices.Clone(ranks), int64(len(ranks))-1
	for from := int64(0); from < e.Runs; from += runBatch {
		runs := min(runBatch, e.Runs-from)
		offsets, err := ReadWords(t, e.Offsets, extend(lane, chunk.Range(first, count+1), chunk.Range(from, runs)))
		for i := int64(0); i < runs*count && err == nil; i++ { // run by run, as they lie on disk
			run, bucket := i/count, i%count
			start := offsets.At(bucket*runs + run).Hi
			r := extend(lane, chunk.Range(from+run, 1), chunk.Range(start, offsets.At((bucket+1)*runs+run).Hi-start))
			err = batch.Add(r, strided.Dense(dst.Data[(next[bucket]-ranks[0])*dst.Width:], dst.Width, r.Shape()))
			next[bucket] += r[len(r)-1].Count
		}
		if err != nil {
			return err
		}
	}
	return batch.Flush()
}

// fragments calls do with the place in each run's row of a bucket's fragment.
func (e Exchange) fragments(t *exec.Task, lane chunk.Region, bucket int64, do func(run, start, length int64) error) error {
	for first := int64(0); first < e.Runs; first += runBatch {
		runs := min(runBatch, e.Runs-first)
		offsets, err := ReadWords(t, e.Offsets, extend(lane, chunk.Range(bucket, 2), chunk.Range(first, runs)))
		for i := int64(0); i < runs && err == nil; i++ {
			err = do(first+i, offsets.At(i).Hi, offsets.At(runs+i).Hi-offsets.At(i).Hi)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadWords reads a small region of a node of words.
func ReadWords(t *exec.Task, n *exec.Node, r chunk.Region) (kernel.Words, error) {
	read, err := t.ReadDense(n, r, make([]byte, r.Shape().Size()*n.Size()))
	return kernel.Words{Data: read.Data, Width: n.Size()}, err
}

// extend returns leading axes with more after them.
func extend[S ~[]E, E any](axes S, more ...E) S { return append(slices.Clip(axes), more...) }

// bucketRanks is the rank at which each bucket starts: the sum of its offsets in all runs. It is only read by its own
// stage, in dense tiles.
type bucketRanks struct{}

func (bucketRanks) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], extend(r, chunk.Range(0, n.Inputs[0].Shape[len(r)])))
}

func (bucketRanks) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	clear(dst.Data)
	lanes, runs := strided.Ones(len(r)-1), n.Inputs[0].Shape[len(r)]
	for box := range strided.Cells(extend(r.Shape(), runs), extend(lanes, 16, runBatch)) {
		place, batch := box[:len(r)], box[len(r)]
		offsets, err := ReadWords(t, n.Inputs[0], extend(r.Sub(place), batch))
		if err != nil {
			return err
		}
		sums, _ := dst.Box(place).Bytes()
		for i := range offsets.Len() {
			strided.As[int64](sums)[i/batch.Count] += offsets.At(i).Hi
		}
	}
	return nil
}
