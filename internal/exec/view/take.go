package view

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// Indices says what is known of the order of some indices.
type Indices struct {
	// Monotone says that they never fall, or never rise.
	Monotone bool
	// Spread, if not zero, is about how far apart neighbours lie at most.
	Spread int64
}

// take is the elements of its first input at the indices, along an axis, that its second input holds.
type take struct {
	axis int
	Indices
}

// Take returns the elements at some indices along an axis, each read from where it lies. The indices are int64 along
// one axis, in any order; one that is out of bounds fails the task that meets it.
func Take(b *exec.Builder, x *exec.Node, axis int, indices *exec.Node, known Indices) *exec.Node {
	x, indices = b.SpillIfHeavy(x), b.Bufferable(indices)
	together := TakenTogether(b.Budget, x, axis)
	if indices.Grain[0] > together {
		indices = b.SpillIfHeavy(indices)
	}
	return b.Add(exec.Node{
		Name: "take", DType: x.DType, Shape: x.Shape.With(axis, indices.Shape[0]), Grain: x.Grain.With(axis, together),
		Inputs: []*exec.Node{x, indices}, Buffered: true, Op: take{axis, known},
	})
}

// TakenTogether returns how many indices Take sorts at a time. The more they are, the fewer times a part of x is read.
func TakenTogether(b exec.Budget, x *exec.Node, axis int) int64 {
	return max(min(b.Light()/pieceBytes(x, axis), 1<<20)/x.Grain.With(axis, 1).Size(), 1)
}

// Reach returns how much of an axis of some length a batch of indices, out of all, is spread over.
func (known Indices) Reach(length, batch, all int64) int64 {
	share := max(int64(float64(length)*float64(batch)/float64(all)), 1)
	switch {
	case known.Monotone:
		return min(share, length)
	case known.Spread > 0:
		return min(share+min(known.Spread, length), length)
	}
	return length
}

func (k take) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], r.With(k.axis, chunk.Range(0, n.Inputs[0].Shape[k.axis])))
	need(n.Inputs[1], chunk.Region{r[k.axis]})
}

// spread returns indices that lie evenly over the reach of a span.
func (k take) spread(n *exec.Node, s chunk.Span) chunk.Span {
	length, all := n.Inputs[0].Shape[k.axis], n.Shape[k.axis]
	reach := k.Reach(length, s.Count, all)
	start, count := int64(float64(length)*float64(s.Start)/float64(all)), min(s.Count, reach)
	return chunk.Span{Start: min(start, length-reach), Step: reach / count, Count: count}
}

// Guess supposes that the indices are spread evenly.
func (k take) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	need(n.Inputs[0], r.With(k.axis, k.spread(n, r[k.axis])))
	need(n.Inputs[1], chunk.Region{r[k.axis]})
}

// Estimate counts each piece's reads, with the short gaps between them.
func (k take) Estimate(b exec.Budget, n *exec.Node, r chunk.Region, read func(*exec.Node, chunk.Region, float64)) {
	shape := r.Shape()
	piece := r.Sub(chunk.Whole(k.piece(n, shape, b.Room(n, pieceBytes(n.Inputs[0], k.axis)))))
	times, s := float64(shape.Size())/float64(piece.Shape().Size()), k.spread(n, piece[k.axis])
	if (s.Step-1)*piece[k.axis+1:].Shape().Size() <= gap {
		read(n.Inputs[0], piece.With(k.axis, chunk.Range(s.Start, s.Count*s.Step)), times)
	} else {
		read(n.Inputs[0], piece.With(k.axis, s.Sub(0, 1)), times*float64(s.Count))
	}
	read(n.Inputs[1], chunk.Region{piece[k.axis]}, times)
}

// Access implements exec.Reorderer.
func (k take) Access(*exec.Node) exec.Access {
	if k.Monotone {
		return exec.InBoxes
	}
	return exec.Scattered
}

// pieceBytes is the room for each element of a piece. Half is left for gather.
func pieceBytes(x *exec.Node, axis int) int64 {
	return 2 * (strided.CeilDiv(takeBytes, min(x.Grain.With(axis, 1).Size(), takeBytes)) + 2*x.Size())
}

// piece returns how much of a read is worked on at a time. It cuts the indices sooner than the rows, and has room for
// each index however short the rows are.
func (k take) piece(n *exec.Node, shape chunk.Shape, room int64) chunk.Shape {
	x := n.Inputs[0]
	cell := strided.Fit(shape, x.Grain.With(k.axis, 1), room)
	cell[k.axis] = min(cell[k.axis], max(room*(pieceBytes(x, k.axis)/2-2*x.Size())/takeBytes, 1))
	return cell
}

// takeBytes is the room for each index: itself, and two pairs to sort it with its place.
const takeBytes = 8 + 2*16

func (k take) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	mark := t.Light.Mark()
	defer t.Light.Release(mark)
	for box := range strided.Cells(r.Shape(), k.piece(n, r.Shape(), t.Room(n, pieceBytes(n.Inputs[0], k.axis)))) {
		t.Light.Release(mark)
		r, dst := r.Sub(box), dst.Box(box)
		buffer, err := t.Buffer(n.Inputs[1], chunk.Region{r[k.axis]})
		if err != nil {
			return err
		}
		indices, length := strided.As[int64](buffer.Data), n.Inputs[0].Shape[k.axis]
		for i, index := range indices {
			if index < -length || index >= length {
				return fmt.Errorf("take: index %d is out of bounds for a length of %d", index, length)
			} else if index < 0 {
				indices[i] += length
			}
		}
		if err := k.readPiece(t, n, r, indices, dst); err != nil {
			return err
		}
	}
	return nil
}

func (k take) readPiece(t *exec.Task, n *exec.Node, r chunk.Region, indices []int64, dst strided.Array) error {
	x, count := n.Inputs[0], int64(len(indices))
	if slices.IsSorted(indices) {
		return gather(t, n, x, r, k.axis, indices, dst)
	}
	if low, high := slices.Min(indices), slices.Max(indices); (high-low)/4 < count && (high-low+1)*(dst.Len()/count) <= t.Room(n, 2*x.Size()) {
		return gatherWindow(t, x, r.With(k.axis, chunk.Range(low, high-low+1)), k.axis, indices, dst)
	}
	words, scratch := t.Light.Words(count, 16), t.Light.Words(count, 16)
	pairs, places := strided.As[kernel.Pair](words.Data), strided.As[int64](scratch.Data)[:count]
	for i, index := range indices {
		pairs[i] = kernel.Pair{Hi: index, Lo: uint64(i)}
	}
	kernel.Sort(words, scratch, count, 0, count)
	for i, pair := range pairs {
		indices[i], places[pair.Lo] = pair.Hi, int64(i)
	}
	sorted := strided.Dense(t.Light.Take(dst.Len()*dst.Size), dst.Size, dst.Shape())
	if err := gather(t, n, x, r, k.axis, indices, sorted); err != nil {
		return err
	}
	pickRows(t, dst, sorted, k.axis, places, 0)
	return nil
}
