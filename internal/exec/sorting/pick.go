package sorting

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

// Pick returns, along the last axis, the elements that would be at some ranks if that axis were sorted. The ranks are
// a function of a lane's count, in an int64 tensor whose last axis has length 1. They are about in proportion to it.
//
// Lanes that fit a task are searched there. In longer ones, a few ranks are found in one scan (see bands.go), and many
// by sorting only as much as they need.
func Pick(b *exec.Builder, x, counts *exec.Node, ranksFor func(count int64) []int64) *exec.Node {
	x, counts = b.SpillIfHeavy(x), b.SpillIfHeavy(counts)
	ranks := func(count int64) []int64 { return ranksFor(min(count, laneLength(x))) }
	s, shape := newSorting("select", x.DType, false, kernel.Keys, false), extend(leading(x.Shape), int64(len(ranks(1))))
	if x.Shape.Size() > 0 && !s.tallies(b, x) {
		if p := (pickInMemory{s.encode, ranks}); p.lanes(x, shape, min(b.Work(), 128<<20)) > 0 && (lanes{sorting: s}).fit(b, x) {
			return b.Spill(p.node(b, x, counts, shape))
		}
		if bands, pays := newBands(b, s.encode, x, ranks); pays {
			return bands.pick(b, x, counts, shape)
		}
	}
	sorted := Sort(b, x, x.Rank()-1, false)
	return b.Spill(b.Add(exec.Node{
		Name: "select", DType: x.DType, Shape: shape, Grain: extend(leading(sorted.Grain), shape[len(shape)-1]),
		Inputs: []*exec.Node{sorted, counts}, Buffered: true, Op: pickSorted{ranks},
	}))
}

// needLanes names whole lanes of a node's first input, and their counts, which are its second.
func needLanes(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], extend(leading(r), chunk.Range(0, laneLength(n.Inputs[0]))))
	need(n.Inputs[1], extend(leading(r), chunk.Range(0, 1)))
}

// pickInMemory reads whole lanes into the workspace, and searches a few at a time that stay in cache.
type pickInMemory struct {
	codec kernel.Codec
	ranks func(count int64) []int64
}

// group returns how many lanes are searched at a time in a workspace.
func (p pickInMemory) group(x *exec.Node, shape chunk.Shape, work int64) int64 {
	return max(min(batchBytes/4, work/8)/((laneLength(x)+shape[len(shape)-1])*p.codec.Width()), 1)
}

// lanes returns how many lanes a workspace holds, with their counts and results, beside the words of a group.
func (p pickInMemory) lanes(x *exec.Node, shape chunk.Shape, work int64) int64 {
	length, picks := laneLength(x), shape[len(shape)-1]
	words := p.group(x, shape, work) * (2*length + picks + 1)
	return (work - slack - words*p.codec.Width()) / ((length+picks)*x.Size() + 8)
}

func (p pickInMemory) node(b *exec.Builder, x, counts *exec.Node, shape chunk.Shape) *exec.Node {
	length, most := laneLength(x), p.lanes(x, shape, min(b.Work(), 128<<20))
	x = alongLanes(b, x, length, most*length)
	lead := leading(x.Grain)
	return b.Add(exec.Node{
		Name: "select", DType: x.DType, Shape: shape, Grain: extend(strided.Fit(lead, lead, most), shape[len(shape)-1]),
		Inputs: []*exec.Node{x, counts}, Heavy: true, Op: p,
	})
}

func (pickInMemory) Needs(n *exec.Node, r chunk.Region, need exec.Need) { needLanes(n, r, need) }

func (p pickInMemory) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, lead, grain, work := n.Inputs[0], leading(r), leading(n.Grain), min(t.Work.Free(), 128<<20)
	group := p.group(x, n.Shape, work)
	most := min(p.lanes(x, n.Shape, work), max(2*group, grain.Size()))
	search := p.newSearch(r[len(lead)])
	for batch := range strided.Cells(lead.Shape(), strided.Fit(lead.Shape(), grain, most)) {
		err := exec.Produce(&t.Work, dst.Box(batch), func(results []byte) error {
			return p.readBatch(t, n, lead.Sub(batch), group, search, results)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// longestSorted is the length up to which a lane is sorted whole, as one network does that.
const longestSorted = 64

func (p pickInMemory) readBatch(t *exec.Task, n *exec.Node, lead chunk.Region, group int64, s *search, results []byte) error {
	defer t.Work.Release(t.Work.Mark())
	x, count, width := n.Inputs[0], lead.Shape().Size(), p.codec.Width()
	length, picks := laneLength(x), s.picks.Count
	counts, err := t.ReadDense(n.Inputs[1], extend(lead, chunk.Range(0, 1)), t.Work.Take(8*count))
	if err != nil {
		return err
	}
	elements, err := t.ReadDense(x, extend(lead, chunk.Range(0, length)), t.Work.Take(count*length*x.Size()))
	if err != nil {
		return err
	}
	words, scratch := t.Work.Words(group*length, width), t.Work.Words(group*length, width)
	picked, greatest := t.Work.Words(group*picks, width), t.Work.Words(group, width)
	for first := int64(0); first < count; first += group {
		lanes := min(group, count-first)
		held, given := words.Slice(0, lanes*length), strided.As[int64](counts.Data)[first:][:lanes]
		p.codec.Encode(held.Data, elements.Data[first*length*x.Size():][:lanes*length*x.Size()], 0)
		switch {
		case length > longestSorted:
			s.selectEach(picked, held, scratch, greatest, given)
		case width == 4:
			kernel.Sort(held, scratch, length, 0, length)
			lookUpEach(s, strided.As[int32](picked.Data), strided.As[int32](held.Data), given)
		default:
			kernel.Sort(held, scratch, length, 0, length)
			lookUpEach(s, strided.As[int64](picked.Data), strided.As[int64](held.Data), given)
		}
		p.codec.Values(results[first*picks*x.Size():], picked.Slice(0, lanes*picks).Data)
	}
	return nil
}

// selectEach writes the picks of lanes that have some counts. Their greatest words come from a scan, which is faster.
func (s *search) selectEach(picked, words, scratch, greatest kernel.Words, counts []int64) {
	length := words.Len() / int64(len(counts))
	s.maximum.Reset(greatest.Data)
	s.maximum.Reduce(greatest.Data, words.Data, folds.Dims{Outer: int64(len(counts)), Length: length, Inner: 1}, 0)
	for i := range int64(len(counts)) {
		wanted := s.forCount(counts[i])
		ranks := wanted.ranks
		if last := len(ranks) - 1; ranks[last] == length-1 {
			s.found[last], ranks = greatest.At(i).Hi, ranks[:last]
		}
		kernel.Pick(s.found, words.Slice(i*length, (i+1)*length), scratch, ranks)
		for j, place := range wanted.places {
			picked.Set(i*s.picks.Count+int64(j), kernel.Pair{Hi: s.found[place]})
		}
	}
}

// lookUpEach is selectEach for lanes that are sorted.
func lookUpEach[W int32 | int64](s *search, picked, words []W, counts []int64) {
	length := len(words) / len(counts)
	wanted, next := s.forCount(counts[0]), 0
	for i, count := range counts {
		if count != wanted.count {
			wanted = s.forCount(count)
		}
		for _, place := range wanted.places {
			picked[next] = words[i*length+int(wanted.ranks[place])]
			next++
		}
	}
}

// search works out which ranks some picks stand for, and remembers that for the counts that it has met.
type search struct {
	ranks   func(count int64) []int64
	picks   chunk.Span
	last    *wantedRanks
	byCount map[int64]*wantedRanks
	// found is room for a word for each rank.
	found   []int64
	maximum *folds.Fold
}

// wantedRanks is the rising ranks that a count calls for, and the place among them of each pick.
type wantedRanks struct {
	count  int64
	ranks  []int64
	places []int
}

// rememberedRanks bounds what a search remembers.
const rememberedRanks = 1 << 14

func (p pickInMemory) newSearch(picks chunk.Span) *search {
	return &search{
		ranks: p.ranks, picks: picks, byCount: map[int64]*wantedRanks{},
		found: make([]int64, picks.Count), maximum: folds.For(folds.Max, p.codec.WordType()),
	}
}

func (s *search) forCount(count int64) *wantedRanks {
	if s.last != nil && s.last.count == count {
		return s.last
	}
	if s.last = s.byCount[count]; s.last != nil {
		return s.last
	}
	all, w := s.ranks(count), &wantedRanks{count: count}
	for i := range s.picks.Count {
		w.ranks = append(w.ranks, all[s.picks.At(i)])
	}
	slices.Sort(w.ranks)
	w.ranks = slices.Compact(w.ranks)
	for i := range s.picks.Count {
		place, _ := slices.BinarySearch(w.ranks, all[s.picks.At(i)])
		w.places = append(w.places, place)
	}
	if int64(len(s.byCount))*s.picks.Count > rememberedRanks {
		clear(s.byCount)
	}
	s.last, s.byCount[count] = w, w
	return w
}
