package sorting

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/fused"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

const (
	// rarity is how many elements there must be for each that is kept, for a threshold to reject most of them.
	rarity = 64
	// streamRarity is the same for elements that a sort would have to spill first. The kept ones then take less room.
	streamRarity = 8
	// leastLanes is how many lanes of such elements are efficient to compute together.
	leastLanes = 64
	// segmentBytes is how much of the input one task scans.
	segmentBytes = 64 << 20
	pairBytes    = 16
)

// selectorBytes returns the room that the selector of one lane takes.
func selectorBytes(k int64) int64 { return kernel.SelectorPairs(k)*pairBytes + 2*exec.Align }

func selectable(b *exec.Builder, x *exec.Node, k int64) bool {
	if k == 0 || x.Shape.Size() == 0 {
		return false
	}
	if x.Streams() { // it needs its share of the workspace too
		lanes := min(leading(x.Grain).Size(), leastLanes)
		return k <= laneLength(x)/streamRarity && selectorBytes(k) <= b.Work()/4/max(lanes, 2)
	}
	return k <= laneLength(x)/rarity && selectorBytes(k) <= b.Work()/4
}

// selection is the first k pairs of each segment of each lane. It is only read by its own stage, one segment of a
// few lanes at a time. The last segment takes the remainder of the lane.
type selection struct {
	codec      kernel.Codec
	k, segment int64
}

// candidates returns pairs among which are the first k of each lane, found in one pass.
func candidates(b *exec.Builder, x *exec.Node, codec kernel.Codec, k int64) *exec.Node {
	type key struct {
		x     *exec.Node
		codec kernel.Codec
		k     int64
	}
	return b.Once(key{x, codec, k}, func() *exec.Node {
		length, most := laneLength(x), min(b.Work()/4/selectorBytes(k), b.Tile()/(k*pairBytes))
		if leading(x.Grain).Size() > 2*most && !x.Streams() {
			x = alongLanes(b, x, length, length*most)
		}
		scan := b.Portion(x, min(segmentBytes, 4*int64(b.Budget)))
		together := strided.Fit(leading(x.Shape), leading(x.Grain), min(most, max(leading(x.Grain).Size(), scan/length)))
		segments := length / min(max(scan/together.Size(), k*rarity), length)
		return b.SpillTiles(exec.Node{
			Name: "select", DType: codec.WordType(), Shape: extend(leading(x.Shape), segments*k),
			Inputs: []*exec.Node{x}, Op: selection{codec, k, length / segments},
		}, extend(together, k))
	})
}

func (s selection) source(n *exec.Node, r chunk.Region) chunk.Region {
	span := r[len(r)-1]
	from, to := span.Start/s.k*s.segment, (span.Last()/s.k+1)*s.segment
	if span.Last()/s.k == laneLength(n)/s.k-1 {
		to = laneLength(n.Inputs[0])
	}
	return extend(leading(r), chunk.Range(from, to-from))
}

func (s selection) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], s.source(n, r))
}

func (s selection) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	source := s.source(n, r)
	lead, grain := leading(source), leading(n.Inputs[0].Grain)
	limit := max(grain.Size(), batchBytes/n.Inputs[0].Size()/source[len(lead)].Count)
	for batch := range strided.Cells(lead.Shape(), strided.Fit(lead.Shape(), grain, limit)) {
		if err := s.readBatch(t, n.Inputs[0], lead.Sub(batch), source[len(lead)], dst.Box(batch)); err != nil {
			return err
		}
	}
	return nil
}

func (s selection) readBatch(t *exec.Task, x *exec.Node, lead chunk.Region, segment chunk.Span, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	count, room := lead.Shape().Size(), kernel.SelectorPairs(s.k)
	selectors, scratch := make([]kernel.Selector, count), t.Work.Words(room, pairBytes)
	for i := range selectors {
		selectors[i] = kernel.NewSelector(&s.codec, s.k, t.Work.Take(room*pairBytes), scratch)
	}
	best := exec.Product{Fold: exec.BestOfRows, K: s.k, Codec: &s.codec}
	onDevice, err := fused.Fold(t, x, extend(lead, segment), len(lead), best, func(lanes chunk.Span, results []byte) {
		keep(selectors[lanes.Start:][:lanes.Count], strided.As[kernel.Pair](results))
	})
	if !onDevice && err == nil {
		err = s.scan(t, x, lead, segment, selectors)
	}
	if err != nil {
		return err
	}
	next := 0
	return eachLane(extend(lead, segment), 1, dst, func(_ chunk.Region, dst strided.Array) error {
		pairs, _ := dst.Bytes()
		copy(pairs, strided.BytesOf(selectors[next].Best()))
		next++
		return nil
	})
}

// keep gives each of some selectors its share of the pairs that a device has found.
func keep(selectors []kernel.Selector, pairs []kernel.Pair) {
	each := len(pairs) / len(selectors)
	for i, pair := range pairs {
		selectors[i/each].Keep(pair)
	}
}

// scan offers a segment of some lanes to their selectors.
func (s selection) scan(t *exec.Task, x *exec.Node, lead chunk.Region, segment chunk.Span, selectors []kernel.Selector) error {
	count, room, free := int64(len(selectors)), kernel.SelectorPairs(s.k), t.Work.Free()
	if x.Heavy { // it streams, and computes in the rest
		free /= 3
	}
	step := min(max(batchBytes/x.Size()/count, x.Grain[len(lead)], 256), free/x.Size()/count, segment.Count)
	step = strided.CeilDiv(segment.Count, strided.CeilDiv(segment.Count, step))
	buf := t.Work.Take(count * step * x.Size())
	offer := func(span chunk.Span) error {
		elements, err := t.ReadDense(x, extend(lead, span), buf)
		if err != nil {
			return err
		}
		over, err := t.Offload.Try(s, int64(len(elements.Data)), func(d exec.Device) (bool, error) {
			k := min(s.k, span.Count)
			best := make([]kernel.Pair, count*k)
			ran, err := d.TopK(best, elements.Data, &s.codec, span.Count, span.Start, k)
			if ran {
				keep(selectors, best)
			}
			return ran, err
		})
		for i := int64(0); i < count && !over; i++ {
			selectors[i].Offer(elements.Data[i*span.Count*x.Size():][:span.Count*x.Size()], span.Start)
		}
		return err
	}
	if peek := min(step, 2*room); segment.Count > 16*peek && x.Grain[len(lead)] < segment.Count/16 {
		if err := offer(segment.Sub(segment.Count-peek, peek)); err != nil {
			return err
		}
		for i := range selectors {
			selectors[i].Restart()
		}
	}
	for at := int64(0); at < segment.Count; at += step {
		if err := offer(segment.Sub(at, min(step, segment.Count-at))); err != nil {
			return err
		}
	}
	return nil
}
