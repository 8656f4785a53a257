package sorting

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// onCard is one long lane that is sorted whole on a card, with no spill. The first task to need it reads it there, and
// each then fetches its own ranks.
type onCard struct{ sorting }

// cardPieceBytes is how much of it is moved at a time.
const cardPieceBytes = 16 << 20

func (s sorting) fitsCard(b *exec.Builder, x *exec.Node) bool {
	return x.Shape.Size() == laneLength(x) && laneLength(x) <= b.Card.Lane/s.encode.Width()
}

func (s sorting) onCard(b *exec.Builder, x *exec.Node) *exec.Node {
	piece := min(cardPieceBytes, b.Work()/4) / s.encode.Width()
	return b.Add(exec.Node{
		Name: s.name + " on the card", DType: s.result(), Shape: x.Shape, Grain: extend(strided.Ones(x.Rank()-1), min(piece, b.Tile()/s.result().Size())),
		Inputs: []*exec.Node{alongLanes(b, x, piece, piece)}, Heavy: true, Op: onCard{s},
	})
}

func (onCard) Pays() bool { return true }

// Holds implements exec.LaneHolder.
func (onCard) Holds() {}

func (onCard) Needs(n *exec.Node, _ chunk.Region, need exec.Need) {
	need(n.Inputs[0], chunk.Whole(n.Shape))
}

// Guess shares the one reading of the lane out.
func (onCard) Guess(n *exec.Node, r chunk.Region, need exec.Need) { need(n.Inputs[0], r) }

func (s onCard) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	card, is := t.Offload.Device.(exec.LaneSorter)
	if !is {
		return exec.ErrNeedsCard
	}
	defer t.Work.Release(t.Work.Mark())
	width, wanted := s.encode.Width(), r[len(r)-1]
	piece := min(cardPieceBytes, t.Work.Free()/2-slack) / width
	words, scratch := t.Work.Words(piece, width), t.Work.Words(piece, width)
	lane := exec.Lane{Key: n, Length: laneLength(n), Buffer: words, Fill: func(at int64, words kernel.Words) error {
		elements, err := t.ReadDense(n.Inputs[0], extend(leading(r), chunk.Range(at, words.Len())), scratch.Data)
		s.encode.Encode(words.Data, elements.Data, at)
		return err
	}}
	return eachLane(r, 1, dst, func(_ chunk.Region, dst strided.Array) error {
		for done, step := int64(0), (piece-1)/wanted.Step+1; done < wanted.Count; done += step {
			ranks := wanted.Sub(done, min(step, wanted.Count-done))
			sorted := words.Slice(0, ranks.Last()+1-ranks.Start)
			if ran, err := card.ReadSorted(lane, ranks.Start, sorted); err != nil {
				return err
			} else if !ran {
				return exec.ErrNeedsCard
			}
			t.Offload.Used = true
			s.deliver(dst.Range(0, done, ranks.Count), sorted, ranks.Step, scratch.Data)
		}
		return nil
	})
}
