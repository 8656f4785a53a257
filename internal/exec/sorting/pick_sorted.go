package sorting

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/exchange"
	"outcore/internal/exec/strided"
)

// pickSorted is a few ranks of each sorted lane. Its second input has a number for each lane, from which they follow.
type pickSorted struct{ ranks func(count int64) []int64 }

func (pickSorted) Needs(n *exec.Node, r chunk.Region, need exec.Need) { needLanes(n, r, need) }

func (p pickSorted) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], extend(leading(r), chunk.Range(0, n.Inputs[0].Grain[len(r)-1])))
}

func (p pickSorted) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	sorted, lead, picks := n.Inputs[0], leading(r), r[len(r)-1]
	room := t.RoomFor(n, sorted.Grain, 2*n.Size())
	lanes := min(max(leading(sorted.Grain).Size(), room/laneLength(sorted)), room/(picks.Count+8), 4096)
	for batch := range strided.Cells(lead.Shape(), strided.Fit(lead.Shape(), leading(sorted.Grain), lanes)) {
		err := exec.Produce(&t.Light, dst.Box(batch), func(picked []byte) error { return p.readBatch(t, n, lead.Sub(batch), picks, room, picked) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (p pickSorted) readBatch(t *exec.Task, n *exec.Node, lead chunk.Region, picks chunk.Span, room int64, picked []byte) error {
	sorted, size := n.Inputs[0], n.Size()
	counts, err := exchange.ReadWords(t, n.Inputs[1], extend(lead, chunk.Range(0, 1)))
	if err != nil {
		return err
	}
	var wanted []int64
	byCount := map[int64][]int64{}
	for _, count := range strided.As[int64](counts.Data) {
		if byCount[count] == nil {
			byCount[count] = p.ranks(count)
			wanted = append(wanted, byCount[count]...)
		}
	}
	slices.Sort(wanted)
	// Each read sorts its lanes or buckets afresh, so ranks within one grain are read together where they fit.
	for reach := max(min(room/counts.Len(), sorted.Grain[len(lead)]), 1); len(wanted) > 0; {
		end, _ := slices.BinarySearch(wanted, wanted[0]+reach)
		span, mark := chunk.Range(wanted[0], wanted[end-1]-wanted[0]+1), t.Light.Mark()
		window, err := t.Buffer(sorted, extend(lead, span))
		if t.Light.Release(mark); err != nil {
			return err
		}
		for lane := range counts.Len() {
			ranks := byCount[counts.At(lane).Hi]
			for i := range picks.Count {
				if rank := ranks[picks.At(i)] - span.Start; rank >= 0 && rank < span.Count {
					copy(picked[(lane*picks.Count+i)*size:][:size], window.Data[(lane*span.Count+rank)*size:])
				}
			}
		}
		wanted = wanted[end:]
	}
	return nil
}
