package reduce

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel/folds"
	"outcore/internal/exec/strided"
)

const (
	// pieceBytes is how much of the input is folded at a time: enough to repay a read, and little enough to stay in cache.
	pieceBytes = 256 << 10
	// leastRows is how many elements of a piece should go into each accumulator, so that those are seldom loaded.
	leastRows = 8
)

func (p partial) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	x, ones := n.Inputs[0], strided.Ones(len(r))
	piece := p.piece(t, n, r)
	for box := range strided.Cells(r.Shape(), p.choose(piece, ones)) {
		source := p.source(x, r.Sub(box))
		err := exec.Produce(&t.Light, dst.Box(box), func(acc []byte) error {
			p.fold.Reset(acc)
			if done, err := p.foldOnDevice(t, x, source, acc); done || err != nil {
				return err
			}
			defer t.Light.Release(t.Light.Mark())
			for part := range strided.Cells(source.Shape(), piece) {
				region, mark := source.Sub(part), t.Light.Mark()
				elements, err := t.Buffer(x, region)
				if err != nil {
					return err
				}
				p.accumulate(&t.Light, acc, elements.Data, region)
				t.Light.Release(mark)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// piece returns the box of the input that a read of r folds at a time.
func (p partial) piece(t *exec.Task, n *exec.Node, r chunk.Region) chunk.Shape {
	x := n.Inputs[0]
	room := t.RoomFor(n, chunk.Shape{max(x.Grain.Size(), pieceBytes/2/x.Size())}, x.Size()+n.Size())
	grain := strided.Cover(x.Grain, strided.Run(p.choose(strided.Ones(len(r)), p.segment), nil, leastRows))
	if grain.Size() > room {
		grain = x.Grain
	}
	return strided.Fit(p.choose(r.Shape(), p.segment), grain, room)
}

// accumulate folds the dense elements of a region into acc. Axes that are folded and not adjacent take a step each, the
// longest first, and their partial results take less room than an accumulator for each element.
func (p partial) accumulate(arena *exec.Arena, acc, elements []byte, r chunk.Region) {
	lengths, position := p.alternating(r)
	fold, size := p.fold, p.fold.Result.Size()
	var room []byte
	for {
		longest, folded := 1, 0
		for i := 1; i < len(lengths); i += 2 {
			if lengths[i] > 1 {
				folded++
			}
			if lengths[i] > lengths[longest] {
				longest = i
			}
		}
		dims := folds.Dims{Outer: lengths[:longest].Size(), Length: lengths[longest], Inner: lengths[longest+1:].Size()}
		if folded <= 1 {
			fold.Reduce(acc, elements, dims, position)
			return
		}
		bytes := dims.Outer * dims.Inner * size
		if room == nil {
			room = arena.Take(2*bytes - 2*int64(len(acc)))
		}
		results := room[:bytes]
		fold.Reset(results)
		fold.Reduce(results, elements, dims, position)
		fold, elements, room, lengths[longest] = fold.Merge, results, room[bytes:], 1
	}
}

// alternating joins the axes of a region into ones that are kept and folded in turn, starting with one that is kept.
// It also returns where the region starts along its last folded axis.
func (p partial) alternating(r chunk.Region) (lengths chunk.Shape, position int64) {
	lengths = slices.Grow(chunk.Shape{1}, len(r)+2)
	for axis, span := range r {
		isFolded, lastIsFolded := p.segment[axis] > 0, len(lengths)%2 == 0
		if isFolded {
			position = span.Start
		}
		if isFolded == lastIsFolded || span.Count == 1 {
			lengths[len(lengths)-1] *= span.Count
		} else {
			lengths = append(lengths, span.Count)
		}
	}
	return append(lengths, 1), position
}
