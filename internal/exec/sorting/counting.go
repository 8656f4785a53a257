package sorting

import (
	"slices"
	"sort"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/reduce"
	"outcore/internal/exec/strided"
)

// A long lane of 8 or 16 bits is sorted by counting each value. It is read once, and only the counts are spilled.
const (
	// leastTallied is the length from which a lane is better shared between tasks than counted in one.
	leastTallied = 1 << 22
	// talliedBytes is how much of the input one task counts.
	talliedBytes = 32 << 20
)

// tallies reports whether the lanes of x are sorted from spilled counts.
func (s sorting) tallies(b *exec.Builder, x *exec.Node) bool {
	bins := s.encode.Bins()
	if bins == 0 || s.encode.Form != kernel.Keys || x.Shape.Size() == 0 || 8*bins > b.Tile() {
		return false
	}
	return laneLength(x) >= leastTallied || !(lanes{sorting: s}).fit(b, x)
}

func (s sorting) tallied(b *exec.Builder, x *exec.Node) *exec.Node {
	bins, length, rank := s.encode.Bins(), laneLength(x), x.Rank()
	most := min(b.Tile(), talliedBytes/4) / (4 * bins) // lanes whose counts are at hand together
	if leading(x.Grain).Size() > 2*most {
		x = alongLanes(b, x, length, length*most)
	}
	together := strided.Fit(leading(x.Shape), leading(x.Grain), min(most, leading(x.Grain).Size()))
	segment := max(min(talliedBytes, 4*int64(b.Budget))/x.Size()/together.Size(), 64*bins)
	counts := b.SpillTiles(exec.Node{
		Name: "count values", DType: chunk.Uint32, Shape: extend(leading(x.Shape), strided.CeilDiv(length, segment), bins),
		Inputs: []*exec.Node{x}, Op: tally{s.encode, segment},
	}, extend(together, 1, bins))
	totals := b.Spill(reduce.Reduce(b, reduce.Sum, counts, []int{rank - 1}))
	return b.Add(exec.Node{
		Name: s.name, DType: x.DType, Shape: x.Shape, Grain: extend(strided.Ones(rank-1), min(8*bins, b.Light()/64)),
		Inputs: []*exec.Node{totals}, Buffered: true, Op: repeated{s.encode.Order()},
	})
}

// tally is how often each segment of each lane has each pattern of bits. It is only read by its own stage, one segment
// of a few lanes at a time.
type tally struct {
	codec   kernel.Codec
	segment int64
}

// segmentsOf returns the elements of x in some segments of some lanes, which are all but the last axis of r.
func segmentsOf(x *exec.Node, r chunk.Region, segment int64) chunk.Region {
	segments := r[len(r)-2]
	from := segments.Start * segment
	return extend(r[:len(r)-2], chunk.Range(from, min((segments.Last()-segments.Start+1)*segment, laneLength(x)-from)))
}

// scanLanes reads a region in stretches that stay in cache, and calls do with each lane's number and its part of each.
// A stretch has at most most elements of a lane, and the workspace has room for that.
func scanLanes(t *exec.Task, x *exec.Node, r chunk.Region, most int64, do func(lane int64, elements []byte)) error {
	defer t.Work.Release(t.Work.Mark())
	lead, span := leading(r), r[len(r)-1]
	count := lead.Shape().Size()
	step := min(max(batchBytes/2/x.Size()/count, x.Grain[len(lead)], 256), t.Work.Free()/x.Size()/count, span.Count, most)
	buffer := t.Work.Take(count * step * x.Size())
	for at := int64(0); at < span.Count; at += step {
		stretch := span.Sub(at, min(step, span.Count-at))
		elements, err := t.ReadDense(x, extend(lead, stretch), buffer)
		if err != nil {
			return err
		}
		for lane, bytes := int64(0), stretch.Count*x.Size(); lane < count; lane++ {
			do(lane, elements.Data[lane*bytes:][:bytes])
		}
	}
	return nil
}

func (y tally) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], segmentsOf(n.Inputs[0], r, y.segment))
}

func (y tally) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	counts, bins := strided.As[uint32](dst.Data), y.codec.Bins()
	clear(counts)
	return scanLanes(t, n.Inputs[0], segmentsOf(n.Inputs[0], r, y.segment), y.segment, func(lane int64, elements []byte) {
		y.codec.Tally(counts[lane*bins:][:bins], elements)
	})
}

// repeated is each value in order, as often as its input counts it.
type repeated struct{ order []uint16 }

func (repeated) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], extend(leading(r), chunk.Range(0, 1), chunk.Range(0, laneLength(n.Inputs[0]))))
}

// valueEnds is, for one lane, the rank that follows the last copy of each value in order.
type valueEnds struct {
	lane         chunk.Region
	counts, ends []int64
}

// ends returns those of a lane. A task keeps the last lane's, as it may read that in many pieces.
func (p repeated) ends(t *exec.Task, n *exec.Node, lane chunk.Region) ([]int64, error) {
	last, _ := exec.Remember(t, n, func() (*valueEnds, error) { return new(valueEnds), nil })
	if last.ends == nil {
		last.counts, last.ends = make([]int64, len(p.order)), make([]int64, len(p.order))
	} else if slices.Equal(last.lane, lane) {
		return last.ends, nil
	}
	_, err := t.ReadDense(n.Inputs[0], extend(lane, chunk.Range(0, 1), chunk.Range(0, int64(len(p.order)))), strided.BytesOf(last.counts))
	var total int64
	for i, bits := range p.order {
		total += last.counts[bits]
		last.ends[i] = total
	}
	last.lane = lane
	return last.ends, err
}

func (p repeated) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	ranks, step := r[len(r)-1], t.Room(n, n.Size())
	return eachLane(r, 1, dst, func(lane chunk.Region, dst strided.Array) error {
		ends, err := p.ends(t, n, lane)
		for at := int64(0); at < ranks.Count && err == nil; at += step {
			part := ranks.Sub(at, min(step, ranks.Count-at))
			err = exec.Produce(&t.Light, dst.Range(0, at, part.Count), func(elements []byte) error {
				value := sort.Search(len(ends), func(i int) bool { return ends[i] > part.Start })
				for done := int64(0); done < part.Count; value++ {
					end := part.Below(ends[value])
					kernel.Repeat(elements[done*n.Size():], p.order[value], n.Size(), end-done)
					done = end
				}
				return nil
			})
		}
		return err
	})
}
