package sorting

import (
	"errors"
	"math/bits"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

const (
	// binBits is how many leading bits of an interval one pass tells apart.
	binBits = 12
	// segmentBatch is how many segments' counts are read at a time.
	segmentBatch = 4096
)

var errChanged = errors.New("an input changed while its quantiles were being found; run the job again")

// narrowed is the picks of each lane. Its inputs are the lanes, their counts, the sorted samples and the sieve. It is
// only read by its own stage, a lane at a time.
type narrowed struct{ bands }

func (s narrowed) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	needLanes(n, r, need)
	need(n.Inputs[2], extend(leading(r), chunk.Range(0, s.samples)))
	s.Guess(n, r, need)
}

// Guess supposes that nothing is read again.
func (narrowed) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[3], extend(leading(r), chunk.Whole(n.Inputs[3].Shape[len(r)-1:])...))
}

func (s narrowed) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	ranks, limits, err := s.readLane(t, n, leading(r))
	if err != nil {
		return err
	}
	defer t.Work.Release(t.Work.Mark())
	width := s.codec.Width()
	piece := min(t.Work.Free()/8, batchBytes/2) / width
	w := narrowing{bands: s.bands, t: t, n: n, lane: leading(r), piece: t.Work.Words(piece, width), elements: t.Work.Take(piece * width)}
	room := min(bucketRoom(t.Work.Free(), width), 4<<20)
	w.words, w.scratch = t.Work.Words(room, width), t.Work.Words(room, width)
	picked := kernel.Words{Data: make([]byte, int64(len(ranks))*width), Width: width}
	for i, each := range s.all {
		var wanted []int64
		for _, pick := range each.picks {
			wanted = append(wanted, ranks[pick])
		}
		slices.Sort(wanted)
		w.band, w.found = each, map[int64]int64{}
		if err := w.searchBand(limits[i], wanted); err != nil {
			return err
		}
		for _, pick := range each.picks {
			picked.Set(int64(pick), kernel.Pair{Hi: w.found[ranks[pick]]})
		}
	}
	s.codec.Values(dst.Data, picked.Data)
	return nil
}

// narrowing is the state of the search of one band of one lane.
type narrowing struct {
	bands
	t     *exec.Task
	n     *exec.Node
	lane  chunk.Region
	band  band
	found map[int64]int64 // the word at each rank

	piece, words, scratch kernel.Words
	elements              []byte
}

// stream calls do with pieces, which it may overwrite, of a set of words.
type stream func(do func(kernel.Words)) error

// eachSegment calls do with the band's counts in each segment.
func (w *narrowing) eachSegment(do func(segment int64, counts kernel.Words) error) error {
	segments := strided.CeilDiv(w.length, w.segment)
	for first := int64(0); first < segments; first += segmentBatch {
		batch := chunk.Range(first, min(segmentBatch, segments-first))
		counts, err := exchange.ReadWords(w.t, w.n.Inputs[3], extend(w.lane, batch, chunk.Range(w.band.start, bandCounts)))
		for i := int64(0); i < batch.Count && err == nil; i++ {
			err = do(first+i, counts.Slice(i*bandCounts, (i+1)*bandCounts))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// streamLane streams the words of a stretch of the lane.
func (w *narrowing) streamLane(from, to int64, do func(kernel.Words)) error {
	for ; from < to; from += w.piece.Len() {
		count := min(w.piece.Len(), to-from)
		elements, err := w.t.ReadDense(w.n.Inputs[0], extend(w.lane, chunk.Range(from, count)), w.elements)
		if err != nil {
			return err
		}
		w.codec.Encode(w.piece.Data, elements.Data, 0)
		do(w.piece.Slice(0, count))
	}
	return nil
}

// streamBand streams the words inside the band, and all the others of a segment that had no room for those.
func (w *narrowing) streamBand(do func(kernel.Words)) error {
	return w.eachSegment(func(segment int64, counts kernel.Words) error {
		inside := counts.At(countInside).Hi
		if inside > w.band.room {
			return w.streamLane(segment*w.segment, min((segment+1)*w.segment, w.length), do)
		}
		for at := int64(0); at < inside; at += w.piece.Len() {
			span := chunk.Range(w.band.start+bandCounts+at, min(w.piece.Len(), inside-at))
			if _, err := w.t.ReadDense(w.n.Inputs[3], extend(w.lane, chunk.Range(segment, 1), span), w.piece.Data); err != nil {
				return err
			}
			do(w.piece.Slice(0, span.Count))
		}
		return nil
	})
}

func (w *narrowing) searchBand(in bounds, ranks []int64) error {
	var totals [bandCounts + 1]int64 // the last is of the words above the band
	err := w.eachSegment(func(_ int64, counts kernel.Words) error {
		for i := range counts.Len() {
			totals[i] += counts.At(i).Hi
		}
		return nil
	})
	totals[bandCounts] = w.length - totals[countBelow] - totals[countAtLow] - totals[countInside] - totals[countAtHigh]
	all, whole := w.everything(), func(do func(kernel.Words)) error { return w.streamLane(0, w.length, do) }
	parts := [...]struct {
		bounds
		words stream
	}{
		{bounds{all.low, in.low - 1}, whole},
		{bounds{in.low, in.low}, nil},
		{bounds{in.low + 1, in.high - 1}, w.streamBand},
		{bounds{in.high, in.high}, nil},
		{bounds{in.high + 1, all.high}, whole},
	}
	for i, first := 0, int64(0); i < len(parts) && err == nil; i, first = i+1, first+totals[i] {
		err = w.search(parts[i].words, parts[i].bounds, first, totals[i], ranks)
	}
	return err
}

// search finds those of some ranks that belong to the count words within bounds, whose own ranks start at first. If the
// words are too many for the workspace, a pass counts them in bins, and the bins that hold a rank are searched.
func (w *narrowing) search(words stream, in bounds, first, count int64, ranks []int64) error {
	from, _ := slices.BinarySearch(ranks, first)
	to, _ := slices.BinarySearch(ranks, first+count)
	if ranks = ranks[from:to]; len(ranks) == 0 {
		return nil
	}
	if in.low == in.high {
		for _, rank := range ranks {
			w.found[rank] = in.low
		}
		return nil
	}
	var seen int64
	within := func(do func(kernel.Words)) error {
		err := words(func(piece kernel.Words) {
			_, kept := folds.Between(piece.Data, piece.Width, in.low, in.high)
			if seen+kept <= count {
				do(piece.Slice(0, kept))
			}
			seen += kept
		})
		if err == nil && seen != count {
			return errChanged
		}
		return err
	}
	if count <= w.words.Len() {
		err := within(func(kept kernel.Words) { copy(w.words.Slice(seen, count).Data, kept.Data) })
		w.pickCollected(first, count, ranks)
		return err
	}
	span := uint64(in.high - in.low)
	shift := max(bits.Len64(span)-binBits, 0)
	bins := make([]int64, span>>shift+1)
	err := within(func(kept kernel.Words) {
		if kept.Width == 4 {
			countBins(bins, strided.As[int32](kept.Data), in.low, shift)
		} else {
			countBins(bins, strided.As[int64](kept.Data), in.low, shift)
		}
	})
	for i := 0; i < len(bins) && err == nil; i, first = i+1, first+bins[i] {
		low := uint64(i) << shift
		err = w.search(words, bounds{in.low + int64(low), in.low + int64(min(low|(1<<shift-1), span))}, first, bins[i], ranks)
	}
	return err
}

func countBins[W int32 | int64](bins []int64, words []W, low int64, shift int) {
	for _, word := range words {
		bins[uint64(int64(word)-low)>>(shift&63)]++
	}
}

// pickCollected finds ranks among the count words in the workspace, whose own ranks start at first.
func (w *narrowing) pickCollected(first, count int64, ranks []int64) {
	relative, picked := make([]int64, len(ranks)), make([]int64, len(ranks))
	for i, rank := range ranks {
		relative[i] = rank - first
	}
	kernel.Pick(picked, w.words.Slice(0, count), w.scratch, relative)
	for i, rank := range ranks {
		w.found[rank] = picked[i]
	}
}
