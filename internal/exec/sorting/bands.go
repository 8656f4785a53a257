package sorting

import (
	"cmp"
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

// A few ranks of a long lane are found as Floyd and Rivest do, without spilling the lane:
//
//  1. sample: a sorted sample gives, around each rank, a band of words that almost surely holds it.
//  2. sieve: one scan counts the words below each band and on its bounds, and spills those inside it.
//  3. narrowed (see narrow.go): the counts say which of those words has the rank.
//
// The result never rests on the sample. A segment with more words in a band than it has room for is read again in step
// 3, and so is the lane if a band misses its rank.
const (
	// deviations is how far a band reaches on each side of its rank, in standard deviations of the sample's error.
	deviations   = 4.5
	leastSamples = 1024
	// sampleCost is about how many words can be spilled and searched in the time that it takes to read one sample.
	sampleCost = 200
	// With more bands than mostBands, or more than mostKept of the lane inside them, sorting is faster.
	mostBands = 12
	mostKept  = 0.5
)

// The counts that a row of the sieve has for each band, before the words inside it.
const (
	countBelow = iota
	countAtLow
	countInside
	countAtHigh
	bandCounts
)

// band is some picks whose ranks are near each other, and their part of a row of the sieve.
type band struct {
	picks       []int
	start, room int64
}

type bands struct {
	codec                     kernel.Codec
	ranks                     func(count int64) []int64
	all                       []band
	length, samples           int64
	segment, row, lanesAtOnce int64
}

// newBands plans the search of the lanes of x, and reports whether it is better than sorting them.
func newBands(b *exec.Builder, codec kernel.Codec, x *exec.Node, ranks func(count int64) []int64) (bands, bool) {
	s := bands{codec: codec, ranks: ranks, length: laneLength(x)}
	full := ranks(s.length)
	picks := make([]int, len(full))
	for i := range picks {
		picks[i] = i
	}
	slices.SortStableFunc(picks, func(i, j int) int { return cmp.Compare(full[i], full[j]) })
	distinct := float64(len(slices.Compact(slices.Sorted(slices.Values(full)))))
	balanced := math.Cbrt(float64(s.length) * min(distinct/2, mostBands) / sampleCost)
	s.samples = min(max(int64(balanced*balanced), leastSamples), 1<<24)
	if s.length < 4*s.samples {
		return s, false
	}
	for i, pick := range picks {
		if i == 0 || s.place(full[pick])-s.place(full[picks[i-1]]) > 2*s.reach(full[pick]) {
			s.all = append(s.all, band{})
		}
		last := &s.all[len(s.all)-1]
		last.picks = append(last.picks, pick)
	}

	s.lanesAtOnce = leading(x.Grain).Size()
	scan := min(segmentBytes, b.Tile()) / codec.Width()
	s.segment = strided.CeilDiv(s.length, strided.CeilDiv(s.length, max(scan/s.lanesAtOnce, 1)))
	for i, each := range s.all {
		lowest, highest := full[each.picks[0]], full[each.picks[len(each.picks)-1]]
		reach := s.reach(min(highest, s.length/2)) // NaNs that are skipped move a rank down, and may widen its band
		if lowest == s.length-1 {
			reach = s.reach(lowest)
		}
		samples := s.place(highest) - s.place(lowest) + 2*reach
		expected := (samples + 3*math.Sqrt(samples)) / float64(s.samples) * float64(s.segment)
		s.all[i].start, s.all[i].room = s.row, int64(expected+4*math.Sqrt(expected))
		s.row += bandCounts + s.all[i].room
	}
	return s, len(s.all) <= mostBands && float64(s.row) <= mostKept*float64(s.segment)
}

// place returns where a rank is expected in the sorted sample, and reach how far from there it may be.
func (s bands) place(rank int64) float64 {
	return float64(rank) / float64(s.length) * float64(s.samples)
}

func (s bands) reach(rank int64) float64 {
	place := s.place(rank)
	return deviations*math.Sqrt(place*(1-place/float64(s.samples))) + 3*deviations
}

func (s bands) pick(b *exec.Builder, x, counts *exec.Node, shape chunk.Shape) *exec.Node {
	word, lead := s.codec.WordType(), leading(x.Shape)
	sampled := extend(lead, s.samples)
	samples := b.SpillTiles(exec.Node{Name: "sample", DType: word, Shape: sampled, Inputs: []*exec.Node{x}, Op: sample{s.codec}},
		strided.Fit(sampled, nil, min(samplesPerTask, b.Tile()/word.Size())))
	samples = b.Spill(newSorting("bounds", word, false, kernel.Keys, false).sorted(b, samples))
	rows := b.SpillTiles(exec.Node{
		Name: "sieve", DType: word, Shape: extend(lead, strided.CeilDiv(s.length, s.segment), s.row),
		Inputs: []*exec.Node{x, counts, samples}, Op: sieve{s},
	}, extend(leading(x.Grain), 1, s.row))
	return b.SpillTiles(exec.Node{
		Name: "select", DType: x.DType, Shape: shape, Inputs: []*exec.Node{x, counts, samples, rows}, Op: narrowed{s},
	}, extend(strided.Ones(len(lead)), shape[len(lead)]))
}

// bounds is the words from low to high, inclusive.
type bounds struct{ low, high int64 }

// everything returns the bounds that hold all words.
func (s bands) everything() bounds {
	unused := 64 - 8*s.codec.Width()
	return bounds{math.MinInt64 >> unused, math.MaxInt64 >> unused}
}

// readLane returns the ranks of a lane's picks and the bounds of its bands, for a node whose second and third inputs
// are the counts and the sorted samples.
func (s bands) readLane(t *exec.Task, n *exec.Node, lane chunk.Region) (ranks []int64, all []bounds, err error) {
	count, err := exchange.ReadWords(t, n.Inputs[1], extend(lane, chunk.Range(0, 1)))
	if err != nil {
		return nil, nil, err
	}
	ranks = s.ranks(count.At(0).Hi)
	sampleAt := func(place float64, beyond int64) int64 {
		if place < 0 || place >= float64(s.samples) || err != nil {
			return beyond
		}
		var word kernel.Words
		word, err = exchange.ReadWords(t, n.Inputs[2], extend(lane, chunk.Range(int64(place), 1)))
		return word.At(0).Hi
	}
	for _, each := range s.all {
		lowest, highest := ranks[each.picks[0]], ranks[each.picks[0]]
		for _, pick := range each.picks {
			lowest, highest = min(lowest, ranks[pick]), max(highest, ranks[pick])
		}
		all = append(all, bounds{
			sampleAt(s.place(lowest)-s.reach(lowest), s.everything().low), sampleAt(s.place(highest)+s.reach(highest), s.everything().high),
		})
	}
	return ranks, all, err
}

// sieve is a row for each segment of each lane, with each band's counts and then the words strictly inside it, if they
// fit. It is only read by its own stage, one segment of a few lanes at a time.
type sieve struct{ bands }

func (s sieve) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	lead := r[:len(r)-2]
	need(n.Inputs[0], segmentsOf(n.Inputs[0], r, s.segment))
	need(n.Inputs[1], extend(lead, chunk.Range(0, 1)))
	need(n.Inputs[2], extend(lead, chunk.Range(0, s.samples)))
}

func (s sieve) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	var limits [][]bounds
	err := eachLane(r, 2, dst, func(lane chunk.Region, _ strided.Array) error {
		_, all, err := s.readLane(t, n, lane)
		limits = append(limits, all)
		return err
	})
	if err != nil {
		return err
	}
	defer t.Work.Release(t.Work.Mark())
	x, rows := n.Inputs[0], kernel.Words{Data: dst.Data, Width: n.Size()}
	words := t.Work.Words(min(t.Work.Free()/4, batchBytes/4)/rows.Width, rows.Width)
	clear(dst.Data)
	return scanLanes(t, x, segmentsOf(x, r, s.segment), s.segment, func(lane int64, elements []byte) {
		for part := range slices.Chunk(elements, int(words.Len()*x.Size())) {
			for i, each := range s.all {
				s.codec.Encode(words.Data, part, 0)
				first := lane*s.row + each.start
				sift(rows.Slice(first, first+bandCounts+each.room), words.Slice(0, int64(len(part))/x.Size()), limits[lane][i])
			}
		}
	})
}

// sift adds words, which it overwrites, to a band's part of a row.
func sift(row, words kernel.Words, in bounds) {
	below, within := folds.Between(words.Data, words.Width, in.low, in.high)
	atLow, inside := within, int64(0)
	if in.low < in.high {
		atLow, inside = folds.Between(words.Slice(0, within).Data, words.Width, in.low+1, in.high-1)
	}
	if end := bandCounts + row.At(countInside).Hi + inside; end <= row.Len() {
		copy(row.Slice(end-inside, end).Data, words.Data)
	}
	for i, count := range [...]int64{countBelow: below, countAtLow: atLow, countInside: inside, countAtHigh: within - atLow - inside} {
		row.Set(int64(i), kernel.Pair{Hi: row.At(int64(i)).Hi + count})
	}
}
